package dev.postern.engine.upstream;

import com.google.common.base.Throwables;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.ssl.SslHandshakeTimeoutException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertPathValidatorException.BasicReason;
import java.security.cert.CertificateException;
import java.security.cert.PKIXReason;
import org.jspecify.annotations.Nullable;

/**
 * Turns what a library threw about an origin into a refusal that names the cause and the mend. The
 * sandbox reads it, so it repeats nothing that the origin sent.
 */
final class OriginFailures {
  private static final String TUNNEL =
      " A rule with tunnel: true leaves the connection to the client, with no credential.";

  private OriginFailures() {}

  static Refused ofHandshake(Authority origin, Throwable failure) {
    if (failure instanceof SslHandshakeTimeoutException) {
      return new Refused(
          Reason.UPSTREAM_TIMEOUT,
          origin + " did not finish its TLS handshake within limits.handshakeTimeout.");
    }
    return new Refused(
        Reason.UPSTREAM_TLS,
        find(CertificateException.class, failure) != null
            ? "The certificate of " + origin.host() + " " + certificateFault(failure)
            : "The TLS handshake with "
                + origin
                + " failed. The server may lack TLS 1.2, offer only weak algorithms, or want a"
                + " client certificate."
                + TUNNEL);
  }

  /** Whether a handshake with other algorithms could end differently. */
  static boolean mayBeAboutAlgorithms(Throwable failure) {
    return !(failure instanceof SslHandshakeTimeoutException)
        && find(CertificateException.class, failure) == null;
  }

  static Refused ofResponse(Authority origin, Throwable failure, Limits limits) {
    // Only the message tells these from other failures of the same type.
    String message = String.valueOf(failure.getMessage());
    String what;
    if (message.equals(ResponseDecoder.TOO_MANY_FIELDS)) {
      what = "too many header fields." + TUNNEL;
    } else if (failure instanceof TooLongHttpHeaderException
        || (failure instanceof Http2Exception && message.startsWith("Header size exceeded"))) {
      what =
          "headers of more than %d bytes. The operator can raise limits.maxHeaderBytes."
              .formatted(limits.maxHeaderBytes());
    } else if (failure instanceof TooLongHttpLineException) {
      what = "too long a status line or chunk line. The operator can raise limits.maxTargetBytes.";
    } else {
      what = "a response that is not valid HTTP.";
    }
    return new Refused(Reason.UPSTREAM_PROTOCOL, origin.host() + " sent " + what);
  }

  private static String certificateFault(Throwable failure) {
    CertPathValidatorException invalid = find(CertPathValidatorException.class, failure);
    CertPathValidatorException.Reason why = invalid == null ? null : invalid.getReason();
    if (why == PKIXReason.NO_TRUST_ANCHOR
        || find(CertPathBuilderException.class, failure) != null) {
      // Nothing that the server sent tells these two apart.
      return "has an unknown issuer: the server omits its intermediate certificate, or uses a"
          + " private CA. The operator can add that intermediate or CA to upstream.caFiles.";
    }
    if (why == BasicReason.EXPIRED || why == BasicReason.NOT_YET_VALID) {
      return "is expired or not yet valid. Its owner must renew it, unless the proxy's clock is"
          + " wrong.";
    }
    return why == null
        ? "is for another name, or not for a TLS server. Check the URL, and upstream.hosts."
        : "has a weak key, a weak signature or an invalid chain. Its owner must replace it.";
  }

  private static <T> @Nullable T find(Class<T> type, Throwable failure) {
    return Throwables.getCausalChain(failure).stream()
        .filter(type::isInstance)
        .map(type::cast)
        .findFirst()
        .orElse(null);
  }
}
