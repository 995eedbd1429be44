package dev.postern.engine.audit;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.HexFormat;

/** The end of a chain: its id, and the number and hash of its last line. */
record ChainPosition(String chain, long seq, String hash) {
  static ChainPosition newChain() {
    byte[] id = new byte[16];
    new SecureRandom().nextBytes(id);
    return new ChainPosition(HexFormat.of().formatHex(id), 0, hashOf(new byte[0]));
  }

  static String hashOf(byte[] bytes) {
    return HexFormat.of().formatHex(sha256().digest(bytes));
  }

  static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }
}
