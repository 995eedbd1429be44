package dev.postern.engine.audit;

import dev.postern.core.net.Sha256;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;

/** Turns events into numbered lines, each of which holds the hash of the one before. */
final class Chain {
  private final MessageDigest sha256 = Sha256.newDigest();
  private final CheckpointKey key;
  private final String id;
  private final String head;
  private long seq;
  private byte[] previous;
  private boolean unsigned;
  private long second = Long.MIN_VALUE;
  private String secondText = "";

  Chain(ChainPosition position, CheckpointKey key) {
    this.key = key;
    id = position.chain();
    head = "{\"v\":1,\"chain\":\"" + id + "\",\"seq\":";
    seq = position.seq();
    previous = HexFormat.of().parseHex(position.hash());
  }

  ChainPosition position() {
    return new ChainPosition(id, seq, HexFormat.of().formatHex(previous));
  }

  /** Whether any line has come since the last checkpoint. */
  boolean unsigned() {
    return unsigned;
  }

  /** Returns the line's number. */
  long append(Event event, JsonLines out) {
    end(begin(event, out), out);
    unsigned = true;
    return seq;
  }

  void checkpoint(String cause, JsonLines out) {
    int start =
        begin(Event.of("checkpoint", o -> o.field("cause", cause).field("key", key.id())), out);
    byte[] signature = key.sign(out.bytes(), start, out.length() - start);
    out.field("sig", Base64.getEncoder().encodeToString(signature));
    end(start, out);
    unsigned = false;
  }

  private int begin(Event event, JsonLines out) {
    int start = out.length();
    out.raw(head).number(++seq);
    time(event.timeMillis(), out);
    out.raw(event.text()).raw(",\"prev\":\"").hex(previous).raw("\"");
    return start;
  }

  private void end(int start, JsonLines out) {
    out.raw("}");
    sha256.update(out.bytes(), start, out.length() - start);
    previous = sha256.digest();
    out.raw("\n");
  }

  private void time(long millis, JsonLines out) {
    if (millis / 1000 != second) {
      second = millis / 1000;
      secondText = ",\"time\":\"" + Instant.ofEpochSecond(second).toString().replace('Z', '.');
    }
    long fraction = millis % 1000;
    out.raw(secondText).raw(fraction < 10 ? "00" : fraction < 100 ? "0" : "");
    out.number(fraction).raw("Z\"");
  }
}
