package dev.postern.engine.toolenv;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;

/** Certificates in the form that the JVM trusts, since it reads no PEM. */
public final class JavaTrustStore {
  public static final String FILE_NAME = "truststore.jks";

  private JavaTrustStore() {}

  /** JKS, which every JVM can read without being given its password. */
  public static byte[] of(List<X509Certificate> certificates) {
    try {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (X509Certificate certificate : certificates) {
        store.setCertificateEntry("root-" + store.size(), certificate);
      }
      var bytes = new ByteArrayOutputStream();
      store.store(bytes, "changeit".toCharArray());
      return bytes.toByteArray();
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("every JDK can write JKS", e);
    }
  }
}
