package dev.postern.engine.state;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.text.UnicodeInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemReader;

/** A PEM file of keys and certificates. No error quotes its content. */
public final class Pem {
  private static final int MAX_BYTES = 8 << 20;

  /** The kinds of key that are accepted: the JDK's name for each object identifier. */
  private static final Map<String, String> KEY_ALGORITHMS =
      Map.of("1.2.840.10045.2.1", "EC", "1.3.101.112", "Ed25519", "1.2.840.113549.1.1.1", "RSA");

  private final String file;
  private final List<PemObject> blocks;

  private Pem(String file, List<PemObject> blocks) {
    this.file = file;
    this.blocks = blocks;
  }

  /** Reads a file; {@code what} names it in errors, as in "the CA key". */
  public static Pem read(Path file, String what) throws Misconfigured {
    byte[] content;
    try (InputStream in = Files.newInputStream(file)) {
      content = in.readNBytes(MAX_BYTES);
    } catch (IOException e) {
      throw FileProblem.of(file, "read " + what, e);
    }
    return parse(content, file.toString(), what);
  }

  /** {@code file} starts each error's message. */
  public static Pem parse(byte[] content, String file, String what) throws Misconfigured {
    List<PemObject> blocks = new ArrayList<>();
    try (PemReader reader =
        new PemReader(UnicodeInput.of(new ByteArrayInputStream(content)).reader())) {
      for (PemObject b = reader.readPemObject(); b != null; b = reader.readPemObject()) {
        blocks.add(b);
      }
    } catch (IOException e) {
      throw new Misconfigured(file + ": " + what + " is damaged or cut short; it must be PEM", e);
    }
    return new Pem(file, blocks);
  }

  public static String encode(String type, byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + type + "-----\n" + body + "\n-----END " + type + "-----\n";
  }

  public static X509Certificate certificate(byte[] der) throws CertificateException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
  }

  /** The bytes of each certificate, not yet parsed. */
  public List<byte[]> encodedCertificates() {
    return contents("CERTIFICATE");
  }

  public List<byte[]> encodedPublicKeys() {
    return contents("PUBLIC KEY");
  }

  /** At least one certificate, in the file's order. */
  public List<X509Certificate> certificates() throws Misconfigured {
    List<X509Certificate> certificates = new ArrayList<>();
    for (byte[] der : encodedCertificates()) {
      try {
        certificates.add(certificate(der));
      } catch (CertificateException e) {
        throw new Misconfigured(
            file + ": certificate " + (certificates.size() + 1) + " is damaged", e);
      }
    }
    if (certificates.isEmpty()) {
      throw new Misconfigured(file + ": holds no PEM certificate (BEGIN CERTIFICATE)");
    }
    return certificates;
  }

  /** The first private key: PKCS#8, PKCS#1 or SEC1. */
  public PrivateKey privateKey() throws Misconfigured {
    for (PemObject block : blocks) {
      if (!block.getType().endsWith("PRIVATE KEY")) {
        continue;
      }
      if (block.getType().startsWith("ENCRYPTED") || !block.getHeaders().isEmpty()) {
        throw new Misconfigured(
            file + ": the key is encrypted; decrypt it with `openssl pkey -in FILE -out NEW`");
      }
      try {
        return decode(block);
      } catch (IOException | GeneralSecurityException | RuntimeException e) {
        // Bouncy Castle reports bad ASN.1 with several unchecked types.
        throw new Misconfigured(file + ": the key is damaged, or is not RSA, EC or Ed25519", e);
      }
    }
    throw new Misconfigured(file + ": holds no PEM private key (BEGIN PRIVATE KEY)");
  }

  private List<byte[]> contents(String type) {
    return blocks.stream()
        .filter(b -> b.getType().equals(type))
        .map(PemObject::getContent)
        .toList();
  }

  private static PrivateKey decode(PemObject block) throws IOException, GeneralSecurityException {
    // Some tools name the algorithm in the label of a PKCS#8 key, as in ED25519 PRIVATE KEY.
    String label = block.getType().matches("(RSA|EC) .*") ? block.getType() : "PRIVATE KEY";
    Object parsed = new PEMParser(new StringReader(encode(label, block.getContent()))).readObject();
    PrivateKeyInfo key =
        parsed instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : (PrivateKeyInfo) parsed;
    String algorithm = KEY_ALGORITHMS.get(key.getPrivateKeyAlgorithm().getAlgorithm().getId());
    if (algorithm == null) {
      throw new GeneralSecurityException("unknown kind of key");
    }
    return KeyFactory.getInstance(algorithm)
        .generatePrivate(new PKCS8EncodedKeySpec(key.getEncoded()));
  }
}
