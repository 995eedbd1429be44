package dev.postern.core.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Identifies callers from the operator's list. A caller that sends a password is matched by that
 * password. Any other gets the narrowest CIDR entry that covers its address and needs no password.
 */
public final class ConfiguredClients implements ClientAuthenticator {
  /** Keyed by hash, so the timing of a look-up tells a guesser nothing about the password. */
  private final Map<String, ClientEntry> byPassword = new HashMap<>();

  private final List<ClientEntry> narrowestFirst = new ArrayList<>();

  /** These are for another authenticator to admit. */
  private final List<ClientEntry> signed = new ArrayList<>();

  /** With no entries, every caller is the client {@code default}. */
  public ConfiguredClients(List<ClientEntry> entries) {
    for (ClientEntry entry : entries) {
      if (entry.tokenSha256() != null) {
        byPassword.putIfAbsent(entry.tokenSha256().toLowerCase(Locale.ROOT), entry);
      } else if (entry.isSigned()) {
        signed.add(entry);
      } else {
        narrowestFirst.add(entry);
      }
    }
    narrowestFirst.sort(
        Comparator.comparingInt(entry -> -requireNonNull(entry.cidr()).prefixLength()));
  }

  @Override
  public CompletableFuture<Client> authenticate(Evidence evidence) {
    InetAddress source = evidence.source();
    if (byPassword.isEmpty() && narrowestFirst.isEmpty() && signed.isEmpty()) {
      return CompletableFuture.completedFuture(Client.named("default", source, null));
    }
    // Some tools send an empty password when the proxy's URL has only a user.
    String password = Objects.requireNonNullElse(evidence.password(), "");
    ClientEntry entry = password.isEmpty() ? inRange(source) : withPassword(password, source);
    if (entry == null) {
      return CompletableFuture.failedFuture(refusal(source, !password.isEmpty()));
    }
    Account account = new Account(source, password.isEmpty() ? null : entry.name());
    return CompletableFuture.completedFuture(
        Client.named(entry.name(), source, entry.policy())
            .under(new Terms(account, entry.namesBySni())));
  }

  private @Nullable ClientEntry withPassword(String password, InetAddress source) {
    ClientEntry entry = byPassword.get(Sha256.hex(password.getBytes(UTF_8)));
    return entry != null && entry.admits(source) ? entry : null;
  }

  private @Nullable ClientEntry inRange(InetAddress source) {
    for (ClientEntry entry : narrowestFirst) {
      if (entry.admits(source)) {
        return entry;
      }
    }
    return null;
  }

  /** A correct password from the wrong address is reported as wrong, to confirm no guess. */
  private Refused refusal(InetAddress source, boolean sentPassword) {
    String detail =
        sentPassword
            ? "The proxy password was not accepted."
            : "The proxy does not know this caller by its address.";
    if (Stream.concat(byPassword.values().stream(), signed.stream())
        .anyMatch(entry -> entry.admits(source) && entry.spiffe() == null)) {
      return new Refused(
          Reason.UNKNOWN_CLIENT, 407, sentPassword ? detail : "A proxy password is required.");
    }
    return new Refused(Reason.UNKNOWN_CLIENT, detail);
  }
}
