package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.LocalCa;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/** The keys that one namespace's sidecars share, as files of its Secret. */
public final class SidecarKeys {
  public static final String SECRET = "postern-sidecar-ca";
  public static final String AUDIT_KEY = "audit.key";

  private static final String PUBLIC_AUDIT_KEY = "audit.pub";
  private static final int ED25519_PUBLIC_BYTES = 44;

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

  public static Map<String, String> newAuditKey() {
    try {
      KeyPair pair = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
      return Map.of(
          AUDIT_KEY, Pem.encode("PRIVATE KEY", pair.getPrivate().getEncoded()),
          PUBLIC_AUDIT_KEY, Pem.encode("PUBLIC KEY", pair.getPublic().getEncoded()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK has no Ed25519", e);
    }
  }

  /** Encoded afresh, so that nothing else in the Secret's file goes with it. */
  public static String publicAuditKey(JsonNode secret) throws Misconfigured {
    byte[] file = Base64.getDecoder().decode(secret.path("data").path(PUBLIC_AUDIT_KEY).asText());
    List<byte[]> keys = Pem.parse(file, SECRET, PUBLIC_AUDIT_KEY).encodedPublicKeys();
    if (keys.size() != 1 || keys.get(0).length != ED25519_PUBLIC_BYTES) {
      throw new Misconfigured(
          "the Secret %s has no Ed25519 key in %s (remove %s from it to have a new pair made)"
              .formatted(SECRET, PUBLIC_AUDIT_KEY, AUDIT_KEY));
    }
    return Pem.encode("PUBLIC KEY", keys.get(0));
  }

  private static String stem(int generation) {
    return generation == 1 ? "ca" : "ca-" + generation;
  }
}
