package dev.postern.engine.tls;

/** What signs leaves. */
public interface CertificateAuthority {
  /**
   * The signer of the moment. It is asked for on every connection, so it must not block. Returning
   * a new instance rotates the CA: each cached leaf is replaced at its next use.
   */
  Signer signer();
}
