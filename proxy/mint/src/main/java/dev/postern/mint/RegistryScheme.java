package dev.postern.mint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.base.Suppliers;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Injection;
import dev.postern.core.policy.Issuer;
import dev.postern.core.policy.RegistryAccess;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.CredentialScheme;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.SecretFields;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Gives a request to a container registry a token for its repository and its action alone. */
public final class RegistryScheme implements CredentialScheme {
  /** Each token is cached and masked, and a wildcard lets a client name any number of them. */
  private static final int SCOPES_PER_CLIENT = 48;

  private static final Duration WINDOW = Duration.ofMinutes(1);

  /**
   * Yields the password, once the registry has taken it. Every token is minted from this, so a
   * wrong password has one backoff and one log line, and not one for each repository.
   */
  record Login(String user, Authority registry, List<Cidr> privateRanges) implements Issuer {
    @Override
    public String toString() {
      return "the registry %s, for user %s".formatted(registry, user);
    }
  }

  /** A login, as one request needs it. */
  record Scoped(Login login, List<String> scopes) implements Issuer {
    @Override
    public List<Cidr> privateRanges() {
      return login.privateRanges();
    }

    @Override
    public String toString() {
      return login + " and " + scopes;
    }
  }

  private record Pending(SecretRef source) implements PendingCredential {
    @Override
    public RequestHead attach(RequestHead head, SecretFields secret) {
      Injector.set(
          head.headers(), "Authorization", new String(secret.value().reveal(), ISO_8859_1));
      return head;
    }
  }

  /** By client, when each scope was last used. */
  private final Supplier<Cache<String, Map<Scoped, Long>>> recent =
      Suppliers.memoize(() -> Caffeine.newBuilder().expireAfterAccess(WINDOW).build());

  @Override
  public boolean serves(Injection injection) {
    return injection instanceof RegistryAccess;
  }

  @Override
  public PendingCredential prepare(Allowed request) throws Refused {
    SecretRef.Minted source = (SecretRef.Minted) request.credential().source();
    Issuer.RegistryLogin stated = (Issuer.RegistryLogin) source.issuer();
    Login login =
        new Login(
            stated.user(),
            request.target(),
            Stream.concat(stated.privateRanges().stream(), request.privateRanges().stream())
                .toList());
    Scoped scoped =
        new Scoped(
            login, scopes((RegistryAccess) request.credential().injection(), request.head()));
    count(request.client(), scoped);
    SecretRef accepted = new SecretRef.Minted(login, source.inputs());
    return new Pending(
        new SecretRef.Minted(scoped, Map.of(Issuer.RegistryLogin.PASSWORD, accepted)));
  }

  /** A mount copies a blob from another repository, and so is a pull of that one. */
  private static List<String> scopes(RegistryAccess access, RequestHead head) throws Refused {
    String target = head.target();
    List<String> scopes = new ArrayList<>(access.scopes(head.method(), target.split("\\?", 2)[0]));
    if (!QueryString.values(target, "mount"::equalsIgnoreCase).isEmpty()) {
      List<String> from = QueryString.values(target, "from"::equalsIgnoreCase);
      scopes.add(access.scope(from.size() == 1 ? from.get(0) : "", "pull"));
    }
    // Registries written in Go read a form's fields as if they stood in the query.
    String type = String.join(",", head.headers().getAll(HttpHeaderNames.CONTENT_TYPE));
    if (head.method().equals("POST")
        && !head.bodyless()
        && type.toLowerCase(Locale.ROOT).contains("form")) {
      throw new Refused(
          Reason.OPERATION_NOT_ALLOWED, "The registry's credential is not for a form.");
    }
    return List.copyOf(scopes);
  }

  private void count(Client client, Scoped scoped) throws Refused {
    Map<Scoped, Long> used = recent.get().get(client.id(), id -> new HashMap<>());
    long now = System.nanoTime();
    synchronized (used) {
      used.values().removeIf(last -> now - last > WINDOW.toNanos());
      if (used.size() >= SCOPES_PER_CLIENT && !used.containsKey(scoped)) {
        throw Refused.slowed(
            "A sandbox may use " + SCOPES_PER_CLIENT + " registry tokens in a minute.", WINDOW);
      }
      used.put(scoped, now);
    }
  }
}
