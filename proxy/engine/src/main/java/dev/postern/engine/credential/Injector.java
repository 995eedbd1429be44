package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.LaxNames;
import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Injection;
import dev.postern.engine.http.HeaderNames;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.Arrays;
import java.util.Base64;

/** Sets a credential, in place of whatever the client put there. */
public final class Injector {
  private Injector() {}

  public static RequestHead inject(RequestHead head, Injection place, Secret secret) {
    if (place instanceof Injection.Header header) {
      set(head.headers(), header.name(), join(header.prefix(), secret.reveal(), header.suffix()));
      return head;
    }
    if (place instanceof Injection.Basic basic) {
      byte[] pair = Base64.getEncoder().encode(pair(basic, secret));
      set(head.headers(), "Authorization", join("Basic ", pair, ""));
      return head;
    }
    String key = ((Injection.Query) place).key();
    String without =
        QueryString.without(head.target(), (name, value) -> key.equalsIgnoreCase(name));
    return head.withTarget(QueryString.append(without, key, secret.reveal()));
  }

  /** Sets Postern's own login at an upstream proxy. */
  public static void inject(HttpHeaders headers, BasicLogin login) {
    set(headers, "Proxy-Authorization", join("Basic ", login.token().reveal(), ""));
  }

  private static byte[] pair(Injection.Basic basic, Secret secret) {
    return join(basic.user() + ":", secret.reveal(), "");
  }

  private static void set(HttpHeaders headers, String name, byte[] value) {
    HeaderNames.removeIf(headers, sent -> LaxNames.alike(sent, name));
    headers.add(name, new AsciiString(value, false));
  }

  private static byte[] join(String prefix, byte[] middle, String suffix) {
    byte[] before = prefix.getBytes(UTF_8);
    byte[] after = suffix.getBytes(UTF_8);
    byte[] all = Arrays.copyOf(before, before.length + middle.length + after.length);
    System.arraycopy(middle, 0, all, before.length, middle.length);
    System.arraycopy(after, 0, all, before.length + middle.length, after.length);
    return all;
  }
}
