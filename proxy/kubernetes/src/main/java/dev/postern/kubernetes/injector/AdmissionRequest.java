package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One admission request. A mutating decision changes {@code object} in place.
 *
 * @param old null on CREATE
 * @param user who the API server says is asking
 * @param warnings what kubectl will show
 */
record AdmissionRequest(
    String namespace,
    ObjectNode object,
    @Nullable ObjectNode old,
    boolean dryRun,
    String user,
    Set<String> warnings) {
  static Refused refusal(String message) {
    return Refused.badRequest(message);
  }
}
