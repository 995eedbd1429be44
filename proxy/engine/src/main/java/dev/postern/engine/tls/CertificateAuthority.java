package dev.postern.engine.tls;

/** What signs leaves. */
public interface CertificateAuthority {
  /**
   * The current signer. Every connection calls this method, so it must not block. Returning a new
   * instance rotates the CA: each cached leaf is replaced at its next use.
   */
  Signer signer();
}
