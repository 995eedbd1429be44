package dev.postern.core.identity;

import java.net.InetAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a caller has shown of who it is. None of it has been checked.
 *
 * @param password the proxy password: the CONNECT's, inside a tunnel
 * @param chain the client certificate first. TLS has proved only that the caller holds its key
 */
public record Evidence(InetAddress source, @Nullable String password, List<X509Certificate> chain) {
  public static Evidence of(InetAddress source, @Nullable String password) {
    return new Evidence(source, password, List.of());
  }

  @Override
  public String toString() {
    return "a caller at " + source.getHostAddress();
  }
}
