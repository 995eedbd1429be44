package dev.postern.engine.tls;

import dev.postern.core.net.Host;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.internal.tcnative.SSL;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.StandardConstants;

/**
 * Names that DNS and curl take, but that the JDK neither sends nor verifies: those with an
 * underscore, or with a hyphen at either end of a label. It also sends no name that lacks a dot.
 */
final class ServerNames {
  private static final Pattern UNKNOWN_TO_JDK = Pattern.compile("_|^-|-$|\\.-|-\\.");
  private static final Integer DNS_NAME = 2;

  private ServerNames() {}

  /** Sends every DNS name as the SNI, past the checks of {@link SNIHostName}. */
  static void indicate(SSLEngine engine, Host host) {
    if (host.address() != null) {
      return;
    }
    if (engine instanceof ReferenceCountedOpenSslEngine boringSsl) {
      SSL.setTlsExtHostName(boringSsl.sslPointer(), host.name());
    } else {
      byte[] name = host.name().getBytes(StandardCharsets.US_ASCII);
      SSLParameters parameters = engine.getSSLParameters();
      parameters.setServerNames(
          List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, name) {}));
      engine.setSSLParameters(parameters);
    }
  }

  static boolean isVerifiedByJdk(String host) {
    return !UNKNOWN_TO_JDK.matcher(host).find();
  }

  /** As RFC 9525, 6.3: a wildcard is the whole first label, and the common name does not count. */
  static boolean isNamedBy(String host, X509Certificate leaf) throws CertificateParsingException {
    String parent = host.substring(host.indexOf('.') + 1);
    // No wildcard covers a whole top-level domain.
    String wildcard = parent.contains(".") ? "*." + parent : host;
    Collection<List<?>> names = leaf.getSubjectAlternativeNames();
    return names != null
        && names.stream()
            .anyMatch(
                entry ->
                    DNS_NAME.equals(entry.get(0))
                        && entry.get(1) instanceof String name
                        && Host.isAscii(name)
                        && (name.equalsIgnoreCase(host) || name.equalsIgnoreCase(wildcard)));
  }
}
