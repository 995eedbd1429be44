package dev.postern.vault;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.CaChain;
import dev.postern.engine.tls.Certificates;
import dev.postern.engine.tls.Signer;
import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * An issuer in Vault's PKI engine, which signs this proxy's intermediates.
 *
 * @param ttl how long each intermediate is to last; Vault may grant less
 */
public record VaultPki(String mount, String issuer, Duration ttl) {
  /** Has a new key certified, and blocks meanwhile. The key never leaves this process. */
  Signer newIntermediate(Vault vault) throws Misconfigured {
    String path = mount + "/issuer/" + issuer + "/sign-intermediate";
    String source = "the CA from Vault (" + path + ")";
    KeyPair key = Certificates.newKey();
    List<X509Certificate> certificates;
    try {
      certificates = certificates(vault.write(path, request(key)));
    } catch (SecretUnavailable e) {
      throw new Misconfigured("cannot get " + source + ": " + e.getMessage(), e);
    } catch (GeneralSecurityException e) {
      throw new Misconfigured(source + ": the answer holds no readable certificate", e);
    }
    X509Certificate own = certificates.get(0);
    if (!own.getPublicKey().equals(key.getPublic())) {
      throw new Misconfigured(source + ": the certificate is for another key");
    }
    List<X509Certificate> chain = CaChain.from(own, certificates, source, Instant.now());
    if (own.getBasicConstraints() != 0 || chain.size() < 2) {
      throw new Misconfigured(source + ": not an intermediate of path length 0 with its issuer");
    }
    return new Signer(key.getPrivate(), chain);
  }

  /**
   * The shipped policy lists these parameters, as strings. The start is left at Vault's 30 seconds
   * ago, since Vault refuses a start before the issuer's.
   */
  private Map<String, Object> request(KeyPair key) throws GeneralSecurityException {
    return Map.of(
        "csr",
        Pem.encode("CERTIFICATE REQUEST", Certificates.signingRequest(key)),
        "common_name",
        Certificates.caName(key.getPublic()),
        "exclude_cn_from_sans",
        "true",
        "max_path_length",
        "0",
        "ttl",
        ttl.toSeconds() + "s");
  }

  /** The new certificate, then the chain that came with it. */
  private static List<X509Certificate> certificates(JsonNode answer) throws CertificateException {
    List<JsonNode> texts = new ArrayList<>();
    texts.add(answer.path("certificate"));
    texts.add(answer.path("issuing_ca"));
    answer.path("ca_chain").forEach(texts::add);
    CertificateFactory factory = CertificateFactory.getInstance("X.509");
    List<X509Certificate> certificates = new ArrayList<>();
    for (JsonNode text : texts) {
      var pem = new ByteArrayInputStream(text.asText().getBytes(US_ASCII));
      certificates.add((X509Certificate) factory.generateCertificate(pem));
    }
    return certificates;
  }
}
