package dev.postern.control.live;

import dev.postern.core.identity.ClientEntry;
import dev.postern.core.operation.Globs;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The config's {@code clients} and {@code temporaryClients}, which reload.
 *
 * @param openToAll whether every caller is the client {@code default}
 */
public record ClientSettings(
    List<ClientEntry> listed, @Nullable Temporary temporary, boolean openToAll) {

  public record Temporary(Globs policies, Duration maxTtl, boolean namesBySni) {}

  boolean permits(String policy) {
    return temporary != null && temporary.policies().matches(policy);
  }
}
