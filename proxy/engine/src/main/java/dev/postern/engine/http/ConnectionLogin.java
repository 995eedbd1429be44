package dev.postern.engine.http;

import io.netty.handler.codec.http.HttpHeaderNames;
import java.util.regex.Pattern;

/**
 * Whether a client's connection has begun a login that belongs to a connection and not to a
 * request, as NTLM's does. From then on, its connections to origins are not shared with other
 * client connections.
 */
public final class ConnectionLogin {
  private static final Pattern SCHEMES = Pattern.compile("(?is)(NTLM|Negotiate|Kerberos)\\s.*");

  private boolean begun;
  private boolean ended;

  /** Whether this request is, or follows, such a login. */
  public boolean binds(RequestHead head) {
    String value = begun ? null : head.headers().get(HttpHeaderNames.AUTHORIZATION);
    begun |= value != null && SCHEMES.matcher(value).matches();
    return begun;
  }

  public void end() {
    ended = true;
  }

  public boolean hasEnded() {
    return ended;
  }
}
