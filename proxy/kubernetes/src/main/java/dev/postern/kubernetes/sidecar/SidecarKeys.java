package dev.postern.kubernetes.sidecar;

import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.LocalCa;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Map;

/** The keys that one namespace's sidecars share, as files of its Secret. */
public final class SidecarKeys {
  public static final String SECRET = "postern-sidecar-ca";
  public static final String AUDIT_KEY = "audit.key";

  /** Both halves in PEM. Not a record, whose toString would print the private one. */
  public static final class AuditKey {
    public final String privatePem;
    public final String publicPem;

    public AuditKey() {
      try {
        KeyPair pair = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
        privatePem = Pem.encode("PRIVATE KEY", pair.getPrivate().getEncoded());
        publicPem = Pem.encode("PUBLIC KEY", pair.getPublic().getEncoded());
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException("this JDK has no Ed25519", e);
      }
    }
  }

  private SidecarKeys() {}

  public static String certificateFile(int generation) {
    return stem(generation) + ".crt";
  }

  static String keyFile(int generation) {
    return stem(generation) + ".key";
  }

  /** A CA that only this namespace's sidecar Pods trust, as its two files. */
  public static Map<String, String> newCa(int generation) {
    String both = LocalCa.make();
    int certificate = both.indexOf("-----BEGIN CERTIFICATE");
    return Map.of(
        keyFile(generation), both.substring(0, certificate),
        certificateFile(generation), both.substring(certificate));
  }

  private static String stem(int generation) {
    return generation == 1 ? "ca" : "ca-" + generation;
  }
}
