package dev.postern.engine.audit;

import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.state.StateFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.interfaces.EdECPrivateKey;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bouncycastle.math.ec.rfc8032.Ed25519;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Ed25519 key that signs checkpoints. Bouncy Castle derives its public half; the JDK cannot.
 */
final class CheckpointKey {
  /** What precedes the 32 key bytes in a SubjectPublicKeyInfo (RFC 8410). */
  private static final String PUBLIC_KEY_PREFIX = "302a300506032b6570032100";

  private static final Logger LOG = LoggerFactory.getLogger(CheckpointKey.class);
  private static final String PRIVATE = "audit.key";
  private static final String PUBLIC = "audit.pub";
  private static final String REMEDY =
      "restore the key, or move this file away and keep it to verify the records so far";

  private final byte[] seed;
  private final String id;

  private CheckpointKey(byte[] seed, String id) {
    this.seed = seed;
    this.id = id;
  }

  /**
   * Loads the shared key, or else the folder's own, and publishes it in {@code audit.pub}. No key
   * is ever dropped from that file, which may be the only means to verify the old records.
   */
  static CheckpointKey open(@Nullable Path shared, StateFolder state) throws Misconfigured {
    Path published = state.resolve(PUBLIC);
    boolean isPublished = Files.exists(published);
    if (shared == null && isPublished && !Files.exists(state.resolve(PRIVATE))) {
      throw new Misconfigured(published + ": its key, " + PRIVATE + ", is missing; " + REMEDY);
    }
    Path file = shared != null ? shared : state.createPrivateOnce(PRIVATE, CheckpointKey::make);
    PrivateKey key = Pem.read(file, "the audit signing key").privateKey();
    byte[] seed = key instanceof EdECPrivateKey edwards ? edwards.getBytes().orElse(null) : null;
    if (seed == null || seed.length != Ed25519.SECRET_KEY_SIZE) {
      throw new Misconfigured(
          file + ": the audit signing key must be Ed25519 (`openssl genpkey -algorithm ed25519`)");
    }
    byte[] prefix = HexFormat.of().parseHex(PUBLIC_KEY_PREFIX);
    byte[] publicKey = Arrays.copyOf(prefix, prefix.length + Ed25519.PUBLIC_KEY_SIZE);
    Ed25519.generatePublicKey(seed, 0, publicKey, prefix.length);
    List<byte[]> earlier =
        isPublished ? Pem.read(published, "the audit public key").encodedPublicKeys() : List.of();
    if (!earlier.isEmpty() && earlier.stream().noneMatch(der -> Arrays.equals(der, publicKey))) {
      if (shared == null) {
        throw new Misconfigured(published + ": " + PRIVATE + " is not its key; " + REMEDY);
      }
      LOG.warn("{} is a new audit signing key; {} keeps the earlier ones", shared, published);
    }
    state.publish(
        PUBLIC,
        Stream.concat(Stream.of(publicKey), earlier.stream())
            .map(der -> Pem.encode("PUBLIC KEY", der))
            .distinct()
            .collect(Collectors.joining()));
    return new CheckpointKey(seed, Sha256.hex(publicKey).substring(0, 16));
  }

  String id() {
    return id;
  }

  byte[] sign(byte[] bytes, int offset, int length) {
    byte[] signature = new byte[Ed25519.SIGNATURE_SIZE];
    Ed25519.sign(seed, 0, bytes, offset, length, signature, 0);
    return signature;
  }

  private static String make() {
    try {
      PrivateKey key = KeyPairGenerator.getInstance("Ed25519").generateKeyPair().getPrivate();
      return Pem.encode("PRIVATE KEY", key.getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK has no Ed25519", e);
    }
  }
}
