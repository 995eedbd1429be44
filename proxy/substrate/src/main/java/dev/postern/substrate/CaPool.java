package dev.postern.substrate;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.CaChain;
import dev.postern.engine.tls.Certificates;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.Signer;
import dev.postern.engine.tls.TrustFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Substrate's pool of interception CAs. Actors trust them all, and one signs. No error quotes the
 * file, which holds keys.
 *
 * @param trusted the signer's certificate, then the others
 */
public record CaPool(Signer signer, List<X509Certificate> trusted) {
  /** As {@link #open}, and loaded again at each refresh that finds the file changed. */
  public static Reloaded<CaPool> follow(Path file, TrustFiles files) throws Misconfigured {
    return new Reloaded<>(List.of(file), () -> open(file, files));
  }

  /** Loads the pool, and brings {@code ca.crt} and {@code bundle.crt} up to date. */
  public static CaPool open(Path file, TrustFiles files) throws Misconfigured {
    JsonNode pool = read(file);
    Signer signer = signer(file, active(file, pool));
    Set<X509Certificate> all = new LinkedHashSet<>(signer.chain());
    for (JsonNode ca : pool.path("CAs")) {
      all.add(certificate(file, ca));
    }
    List<X509Certificate> trusted = List.copyOf(all);
    files.publish(trusted);
    return new CaPool(signer, trusted);
  }

  private static JsonNode read(Path file) throws Misconfigured {
    try {
      return new ObjectMapper().readTree(YamlFile.content(file));
    } catch (IOException quotesTheFile) {
      throw new Misconfigured(file + ": a CA pool must be JSON, as in the Secret's key \"pool\"");
    }
  }

  /** As in Substrate, the first CA signs if the pool names none. */
  private static JsonNode active(Path file, JsonNode pool) throws Misconfigured {
    if (!pool.path("CAs").has(0)) {
      throw new Misconfigured(file + ": the pool has no CAs");
    }
    String id = pool.path("ActiveForSigning").asText("");
    if (id.isEmpty()) {
      return pool.path("CAs").get(0);
    }
    List<JsonNode> named = new ArrayList<>();
    for (JsonNode ca : pool.path("CAs")) {
      if (ca.path("ID").asText("").equals(id)) {
        named.add(ca);
      }
    }
    if (named.size() != 1) {
      throw new Misconfigured(file + ": ActiveForSigning must be the ID of exactly one CA");
    }
    return named.get(0);
  }

  private static Signer signer(Path file, JsonNode ca) throws Misconfigured {
    X509Certificate root = certificate(file, ca);
    PrivateKey key = field(file, ca, "SigningKeyPKCS8", "PRIVATE KEY").privateKey();
    if (key.getAlgorithm().equals("RSA")) {
      throw new Misconfigured(file + ": the key of a pool's CA must be ECDSA or Ed25519");
    }
    if (!Certificates.isPair(root, key)) {
      throw new Misconfigured(file + ": the active CA's key does not match its certificate");
    }
    return new Signer(key, CaChain.from(root, List.of(), file.toString(), Instant.now()));
  }

  private static X509Certificate certificate(Path file, JsonNode ca) throws Misconfigured {
    return field(file, ca, "RootCertificateDER", "CERTIFICATE").certificates().get(0);
  }

  private static Pem field(Path file, JsonNode ca, String name, String pemType)
      throws Misconfigured {
    byte[] der;
    try {
      der = Base64.getDecoder().decode(ca.path(name).asText(""));
    } catch (IllegalArgumentException e) {
      throw new Misconfigured(file + ": a CA's " + name + " is not base64");
    }
    if (der.length == 0) {
      throw new Misconfigured(file + ": a CA has no " + name);
    }
    return Pem.parse(Pem.encode(pemType, der).getBytes(US_ASCII), file.toString(), name);
  }
}
