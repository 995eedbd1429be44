package dev.postern.engine.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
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
import org.bouncycastle.asn1.ASN1Primitive;
import org.bouncycastle.asn1.DERNull;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.sec.ECPrivateKey;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;
import org.bouncycastle.util.encoders.DecoderException;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemReader;

/** A PEM file of keys and certificates. No error quotes its content. */
public final class Pem {
  private static final int MAX_BYTES = 8 << 20;

  private final Path file;
  private final List<PemObject> blocks;

  private Pem(Path file, List<PemObject> blocks) {
    this.file = file;
    this.blocks = blocks;
  }

  /** Reads a file; {@code what} names it in errors, as in "the CA key". */
  public static Pem read(Path file, String what) throws Misconfigured {
    String text;
    try (InputStream in = Files.newInputStream(file)) {
      text = new String(in.readNBytes(MAX_BYTES), ISO_8859_1);
    } catch (IOException e) {
      throw FileProblem.of(file, "read " + what, e);
    }
    List<PemObject> blocks = new ArrayList<>();
    try (PemReader reader = new PemReader(new StringReader(text))) {
      for (PemObject b = reader.readPemObject(); b != null; b = reader.readPemObject()) {
        blocks.add(b);
      }
    } catch (IOException | DecoderException e) {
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
    return blocks.stream()
        .filter(block -> block.getType().equals("CERTIFICATE"))
        .map(PemObject::getContent)
        .toList();
  }

  public List<byte[]> encodedPublicKeys() {
    return blocks.stream()
        .filter(block -> block.getType().equals("PUBLIC KEY"))
        .map(PemObject::getContent)
        .toList();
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
        return decode(asPkcs8(block));
      } catch (IOException | GeneralSecurityException | RuntimeException e) {
        // Bouncy Castle reports bad ASN.1 with several unchecked types.
        throw new Misconfigured(file + ": the key is damaged, or is not RSA, EC or Ed25519", e);
      }
    }
    throw new Misconfigured(file + ": holds no PEM private key (BEGIN PRIVATE KEY)");
  }

  private static byte[] asPkcs8(PemObject block) throws IOException {
    byte[] der = block.getContent();
    return switch (block.getType()) {
      case "RSA PRIVATE KEY" -> {
        var rsa = new AlgorithmIdentifier(PKCSObjectIdentifiers.rsaEncryption, DERNull.INSTANCE);
        yield new PrivateKeyInfo(rsa, ASN1Primitive.fromByteArray(der)).getEncoded();
      }
      case "EC PRIVATE KEY" -> {
        ECPrivateKey key = ECPrivateKey.getInstance(der);
        var curve =
            new AlgorithmIdentifier(X9ObjectIdentifiers.id_ecPublicKey, key.getParametersObject());
        yield new PrivateKeyInfo(curve, key).getEncoded();
      }
      default -> der;
    };
  }

  private static PrivateKey decode(byte[] pkcs8) throws GeneralSecurityException {
    GeneralSecurityException failure = new GeneralSecurityException("unknown kind of key");
    for (String algorithm : List.of("EC", "Ed25519", "RSA")) {
      try {
        return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
      } catch (GeneralSecurityException e) {
        failure.addSuppressed(e);
      }
    }
    throw failure;
  }
}
