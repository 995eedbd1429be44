package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.postern.core.net.LaxNames;
import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Injection;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.http.HeaderNames;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Puts a secret in a header, the query or the path, in place of whatever the client put there. */
public final class Injector implements CredentialScheme {
  private static final Pattern GIT_PATH =
      Pattern.compile("/[^?]*/(?:info/refs|info/lfs/[^?]*|git-(?:upload|receive)-pack)(?:\\?.*)?");

  private record Pending(SecretRef source, Injection place) implements PendingCredential {
    @Override
    public RequestHead attach(RequestHead head, SecretFields secret) {
      return inject(head, place, secret);
    }
  }

  @Override
  public boolean serves(Injection injection) {
    return injection instanceof Injection.Headers
        || injection instanceof Injection.Basic
        || injection instanceof Injection.Query
        || injection instanceof Injection.InPath
        || injection instanceof Injection.GitHub;
  }

  @Override
  public @Nullable PendingCredential prepare(Allowed request) {
    Injection place = request.credential().injection();
    return place instanceof Injection.InPath path && path.rest(request.head().target()) == null
        ? null
        : new Pending(request.credential().source(), place);
  }

  /** Sets Postern's own login at an upstream proxy. */
  public static void inject(HttpHeaders headers, BasicLogin login) {
    set(headers, "Proxy-Authorization", "Basic " + chars(login.token()));
  }

  /** Sets a header to a value that has one char for each byte. */
  public static void set(HttpHeaders headers, String name, String value) {
    HeaderNames.removeIf(headers, sent -> LaxNames.alike(sent, name));
    headers.add(name, new AsciiString(value));
  }

  private static RequestHead inject(RequestHead head, Injection place, SecretFields secret) {
    if (place instanceof Injection.Query query) {
      String without =
          QueryString.without(head.target(), (name, value) -> query.key().equalsIgnoreCase(name));
      return head.withTarget(QueryString.append(without, query.key(), secret.value().reveal()));
    }
    if (place instanceof Injection.InPath path) {
      // Telegram's tokens have a colon, which is no delimiter in a path.
      String start =
          path.start()
              .fill(field -> QueryString.encode(secret.get(field).reveal()).replace("%3A", ":"));
      return head.withTarget(start + requireNonNull(path.rest(head.target())));
    }
    if (place instanceof Injection.Headers all) {
      for (Injection.Header header : all.headers()) {
        set(head.headers(), header.name(), header.value().fill(field -> chars(secret.get(field))));
      }
    } else if (place instanceof Injection.GitHub && !GIT_PATH.matcher(head.target()).matches()) {
      set(head.headers(), "Authorization", "Bearer " + chars(secret.value()));
    } else {
      BasicLogin login = BasicLogin.of(requireNonNull(place.basicUser()), secret.value());
      set(head.headers(), "Authorization", "Basic " + chars(login.token()));
    }
    return head;
  }

  private static String chars(Secret secret) {
    return new String(secret.reveal(), ISO_8859_1);
  }
}
