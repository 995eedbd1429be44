package dev.postern.core.identity;

import dev.postern.core.net.Cidr;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Identifies callers from the operator's list. One that sends a password is judged by it alone; one
 * that sends none is the entry with the narrowest range around it that asks for none.
 */
public final class ConfiguredClients implements ClientAuthenticator {
  private record Range(Cidr cidr, ClientEntry entry) {}

  private final Map<PasswordHash, ClientEntry> byPassword = new HashMap<>();
  private final List<Range> narrowestFirst = new ArrayList<>();

  /** With no entries, every caller is the client {@code default}. */
  public ConfiguredClients(List<ClientEntry> entries) {
    for (ClientEntry entry : entries) {
      if (entry.tokenSha256() != null) {
        byPassword.putIfAbsent(PasswordHash.fromHex(entry.tokenSha256()), entry);
      } else if (entry.cidr() != null) {
        narrowestFirst.add(new Range(entry.cidr(), entry));
      }
    }
    narrowestFirst.sort(Comparator.comparingInt(range -> -range.cidr().prefixLength()));
  }

  @Override
  public CompletableFuture<Client> authenticate(
      InetAddress source, @Nullable String proxyPassword) {
    if (byPassword.isEmpty() && narrowestFirst.isEmpty()) {
      return CompletableFuture.completedFuture(Client.named("default", source, null));
    }
    // Some tools send an empty password when the proxy's URL has only a user.
    String password = proxyPassword == null ? "" : proxyPassword;
    ClientEntry entry = password.isEmpty() ? inRange(source) : withPassword(password, source);
    if (entry == null) {
      return CompletableFuture.failedFuture(refusal(source, !password.isEmpty()));
    }
    return CompletableFuture.completedFuture(Client.named(entry.name(), source, entry.policy()));
  }

  private @Nullable ClientEntry withPassword(String password, InetAddress source) {
    ClientEntry entry = byPassword.get(PasswordHash.of(password));
    return entry != null && admits(entry, source) ? entry : null;
  }

  private @Nullable ClientEntry inRange(InetAddress source) {
    for (Range range : narrowestFirst) {
      if (range.cidr().contains(source)) {
        return range.entry();
      }
    }
    return null;
  }

  private static boolean admits(ClientEntry entry, InetAddress source) {
    return entry.cidr() == null || entry.cidr().contains(source);
  }

  /** A right password from the wrong address reads as a wrong one, so it confirms no guess. */
  private Refused refusal(InetAddress source, boolean sentPassword) {
    String detail =
        sentPassword
            ? "The proxy password was not accepted."
            : "The proxy does not know this caller by its address.";
    for (ClientEntry entry : byPassword.values()) {
      if (admits(entry, source)) {
        return new Refused(
            Reason.UNKNOWN_CLIENT, 407, sentPassword ? detail : "A proxy password is required.");
      }
    }
    return new Refused(Reason.UNKNOWN_CLIENT, detail);
  }
}
