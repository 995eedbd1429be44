package dev.postern.engine.tls;

import dev.postern.core.net.Host;
import dev.postern.engine.state.Pem;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.MessageDigest;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.CertificateEncodingException;
import java.security.cert.X509Certificate;
import java.security.interfaces.ECKey;
import java.security.interfaces.ECPrivateKey;
import java.security.interfaces.ECPublicKey;
import java.security.interfaces.RSAKey;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.util.Arrays;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.bouncycastle.asn1.ASN1OctetString;
import org.bouncycastle.asn1.DEROctetString;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.AuthorityKeyIdentifier;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.asn1.x509.SubjectKeyIdentifier;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.math.ec.ECCurve;
import org.bouncycastle.math.ec.ECPoint;
import org.bouncycastle.math.ec.FixedPointCombMultiplier;
import org.bouncycastle.math.ec.custom.sec.SecP256R1Curve;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.pkcs.jcajce.JcaPKCS10CertificationRequestBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Makes certificates. Bouncy Castle only encodes them and the JDK signs, so that Bouncy Castle's
 * provider, which is slow to load, never is.
 */
public final class Certificates {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final int MAX_COMMON_NAME = 64;
  private static final ECCurve P256 = new SecP256R1Curve();

  private Certificates() {}

  public static KeyPair newKey() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK has no P-256", e);
    }
  }

  static X509Certificate root(KeyPair key, Instant from, Instant to)
      throws GeneralSecurityException {
    byte[] id = keyId(key.getPublic());
    X500Name name = name(caName(key.getPublic()));
    try {
      return sign(
          draft(name, name, key.getPublic(), from, to)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
              .addExtension(
                  Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign))
              .addExtension(Extension.subjectKeyIdentifier, false, new SubjectKeyIdentifier(id))
              .addExtension(
                  Extension.authorityKeyIdentifier, false, new AuthorityKeyIdentifier(id)),
          key.getPrivate());
    } catch (IOException e) {
      throw new CertificateEncodingException(e);
    }
  }

  static X509Certificate leaf(
      Host host, PublicKey key, X509Certificate ca, PrivateKey caKey, Instant from, Instant to)
      throws GeneralSecurityException {
    InetAddress address = host.address();
    GeneralName alternative =
        address == null
            ? new GeneralName(GeneralName.dNSName, host.name())
            : new GeneralName(GeneralName.iPAddress, new DEROctetString(address.getAddress()));
    boolean fits = address == null && host.name().length() <= MAX_COMMON_NAME;
    X500Name subject = name(fits ? host.name() : "Postern leaf");
    X500Name issuer = X500Name.getInstance(ca.getSubjectX500Principal().getEncoded());
    try {
      X509v3CertificateBuilder draft =
          draft(issuer, subject, key, from, to)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
              .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
              .addExtension(
                  Extension.extendedKeyUsage,
                  false,
                  new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth))
              .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(alternative))
              .addExtension(
                  Extension.subjectKeyIdentifier, false, new SubjectKeyIdentifier(keyId(key)));
      // Copied, never computed: CAs derive their key ids in different ways.
      byte[] caId = subjectKeyId(ca);
      if (caId != null) {
        draft.addExtension(
            Extension.authorityKeyIdentifier, false, new AuthorityKeyIdentifier(caId));
      }
      return sign(draft, caKey);
    } catch (IOException e) {
      throw new CertificateEncodingException(e);
    }
  }

  /** Trust stores look issuers up by name, so two keys must not share one. */
  public static String caName(PublicKey key) throws GeneralSecurityException {
    return "Postern CA " + HexFormat.of().formatHex(keyId(key), 0, 4);
  }

  /** A PKCS#10 request to certify this key as a CA. */
  public static byte[] signingRequest(KeyPair key) throws GeneralSecurityException {
    try {
      return new JcaPKCS10CertificationRequestBuilder(
              name(caName(key.getPublic())), key.getPublic())
          .build(signer(key.getPrivate()))
          .getEncoded();
    } catch (IOException e) {
      throw new CertificateEncodingException(e);
    }
  }

  public static String pem(List<X509Certificate> certificates) {
    StringBuilder pem = new StringBuilder();
    certificates.forEach(one -> pem.append(Pem.encode("CERTIFICATE", encoded(one))));
    return pem.toString();
  }

  static byte[] encoded(X509Certificate certificate) {
    try {
      return certificate.getEncoded();
    } catch (CertificateEncodingException e) {
      throw new IllegalStateException("a parsed certificate has an encoding", e);
    }
  }

  public static boolean isSelfIssued(X509Certificate certificate) {
    return certificate.getSubjectX500Principal().equals(certificate.getIssuerX500Principal());
  }

  static byte @Nullable [] subjectKeyId(X509Certificate certificate) {
    byte[] wrapped = certificate.getExtensionValue("2.5.29.14");
    return wrapped == null
        ? null
        : ASN1OctetString.getInstance(ASN1OctetString.getInstance(wrapped).getOctets()).getOctets();
  }

  /** 0 for a key that is neither RSA nor EC. */
  static int bits(Key key) {
    if (key instanceof RSAKey rsa) {
      return rsa.getModulus().bitLength();
    }
    return key instanceof ECKey ec ? ec.getParams().getCurve().getField().getFieldSize() : 0;
  }

  public static boolean isPair(X509Certificate certificate, PrivateKey key) {
    if (key instanceof ECPrivateKey own
        && certificate.getPublicKey() instanceof ECPublicKey certified
        && isP256(own)
        && isP256(certified)) {
      // The JDK's first use of this curve fills a table, which would be a fifth of start-up.
      var base = own.getParams().getGenerator();
      ECPoint point =
          new FixedPointCombMultiplier()
              .multiply(P256.createPoint(base.getAffineX(), base.getAffineY()), own.getS())
              .normalize();
      return !point.isInfinity()
          && point.getAffineXCoord().toBigInteger().equals(certified.getW().getAffineX())
          && point.getAffineYCoord().toBigInteger().equals(certified.getW().getAffineY());
    }
    try {
      Signature signature = Signature.getInstance(signatureAlgorithm(key));
      signature.initSign(key);
      signature.update((byte) 0);
      byte[] proof = signature.sign();
      signature.initVerify(certificate.getPublicKey());
      signature.update((byte) 0);
      return signature.verify(proof);
    } catch (GeneralSecurityException e) {
      return false;
    }
  }

  private static boolean isP256(ECKey key) {
    return key.getParams().getOrder().equals(P256.getOrder());
  }

  private static String signatureAlgorithm(PrivateKey key) {
    return switch (key.getAlgorithm()) {
      case "RSA" -> "SHA256withRSA";
      case "EC" -> "SHA256withECDSA";
      case "EdDSA" -> "Ed25519";
      default -> key.getAlgorithm();
    };
  }

  private static X500Name name(String commonName) {
    return new X500NameBuilder()
        .addRDN(BCStyle.O, "Postern")
        .addRDN(BCStyle.CN, commonName)
        .build();
  }

  private static byte[] keyId(PublicKey key) throws GeneralSecurityException {
    byte[] bits = SubjectPublicKeyInfo.getInstance(key.getEncoded()).getPublicKeyData().getBytes();
    return Arrays.copyOf(MessageDigest.getInstance("SHA-256").digest(bits), 20);
  }

  private static X509v3CertificateBuilder draft(
      X500Name issuer, X500Name subject, PublicKey key, Instant from, Instant to) {
    BigInteger serial = new BigInteger(126, RANDOM).setBit(126);
    // The default locale's calendar may not be the Gregorian one.
    return new X509v3CertificateBuilder(
        issuer,
        serial,
        Date.from(from),
        Date.from(to),
        Locale.US,
        subject,
        SubjectPublicKeyInfo.getInstance(key.getEncoded()));
  }

  private static X509Certificate sign(X509v3CertificateBuilder draft, PrivateKey key)
      throws GeneralSecurityException, IOException {
    return Pem.certificate(draft.build(signer(key)).getEncoded());
  }

  private static ContentSigner signer(PrivateKey key) throws GeneralSecurityException {
    try {
      return new JcaContentSignerBuilder(signatureAlgorithm(key)).build(key);
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException(e.getMessage(), e);
    }
  }
}
