package dev.postern.core.identity;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A password's SHA-256, as a map key. A look-up's timing depends on the hash alone, which tells a
 * guesser nothing about how near the guess was.
 */
final class PasswordHash {
  private static final ThreadLocal<MessageDigest> SHA_256 =
      ThreadLocal.withInitial(PasswordHash::newDigest);

  private final byte[] digest;

  private PasswordHash(byte[] digest) {
    this.digest = digest;
  }

  static PasswordHash of(String password) {
    return new PasswordHash(SHA_256.get().digest(password.getBytes(UTF_8)));
  }

  static PasswordHash fromHex(String hex) {
    return new PasswordHash(HexFormat.of().parseHex(hex));
  }

  private static MessageDigest newDigest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JDK has SHA-256", e);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof PasswordHash hash && MessageDigest.isEqual(digest, hash.digest);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(digest);
  }
}
