package dev.postern.engine.audit;

import dev.postern.core.net.Sha256;
import java.security.SecureRandom;
import java.util.HexFormat;

/** The end of a chain: its id, and the number and hash of its last line. */
record ChainPosition(String chain, long seq, String hash) {
  static ChainPosition newChain() {
    byte[] id = new byte[16];
    new SecureRandom().nextBytes(id);
    return new ChainPosition(HexFormat.of().formatHex(id), 0, Sha256.hex(new byte[0]));
  }
}
