package dev.postern.engine.credential;

import dev.postern.core.net.Host;
import dev.postern.engine.credential.SecretIndex.Matches;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds the secrets of one host in text, as they stand and under layers of escapes. */
final class EchoSearch {
  /**
   * How far the bytes that decide a mask can lie from it: two blocks, with each byte at its longest
   * escape. This much is held back from a stream, and added to each end of a range.
   */
  static final int REACH = 256;

  /** Enough for a URL in JSON in HTML. */
  private static final int MAX_LAYERS = 3;

  /** Unescaped text that is decoded along with an escape: two blocks in spaced hex, or a line. */
  private static final int MARGIN = 128;

  private static final FastThreadLocal<Unescaper[]> LAYERS =
      new FastThreadLocal<>() {
        @Override
        protected Unescaper[] initialValue() {
          return Stream.generate(Unescaper::new).limit(MAX_LAYERS).toArray(Unescaper[]::new);
        }
      };

  private final Host host;
  private final Supplier<SecretIndex[]> indexes;
  private final int reach;

  /**
   * @param indexes asked anew for each text, since a stream may outlast a rotation
   * @param secretBytes the longest secret of the request; a JWT's mask reaches over its claims
   */
  EchoSearch(Host host, Supplier<SecretIndex[]> indexes, int secretBytes) {
    this.host = host;
    this.indexes = indexes;
    this.reach = REACH * (1 + 2 * secretBytes / REACH);
  }

  int reach() {
    return reach;
  }

  boolean hasAmbiguous() {
    for (SecretIndex index : indexes.get()) {
      if (index.hasAmbiguous(host)) {
        return true;
      }
    }
    return false;
  }

  void find(byte[] text, int length, Matches matches) {
    for (SecretIndex index : indexes.get()) {
      if (index.needsOnlyAscii(host)) {
        findInAsciiRuns(index, text, length, matches);
      } else {
        find(index, text, 0, length, 0, matches);
      }
    }
  }

  /** Passes quickly over archives and images, whatever the secret is. */
  private void findInAsciiRuns(SecretIndex index, byte[] text, int length, Matches matches) {
    int runStart = 0;
    for (int at = 0; at < length; at += Long.BYTES) {
      long high = Words.at(text, at) & Words.HIGH_BITS;
      if (high != 0) {
        int runEnd = at + Words.first(high);
        if (runEnd - runStart >= SecretBlocks.MIN_BYTES) {
          find(index, text, runStart, Math.min(runEnd, length), 0, matches);
        }
        runStart = at + Long.BYTES - (Long.numberOfLeadingZeros(high) >>> 3);
      }
    }
    if (length - runStart >= SecretBlocks.MIN_BYTES) {
      find(index, text, runStart, length, 0, matches);
    }
  }

  private void find(SecretIndex index, byte[] text, int from, int to, int layer, Matches matches) {
    index.find(text, from, to, host, matches);
    if (layer == MAX_LAYERS) {
      return;
    }
    Unescaper decoded = LAYERS.get()[layer];
    for (int escape = decoded.nextEscape(text, from, from, to); escape < to; ) {
      int end = decoded.decode(text, Math.max(from, escape - MARGIN), to, MARGIN);
      find(
          index,
          decoded.bytes(),
          0,
          decoded.length(),
          layer + 1,
          (first, last, ambiguous) ->
              matches.found(decoded.sourceOffset(first), decoded.sourceOffset(last), ambiguous));
      escape = decoded.nextEscape(text, from, end, to);
    }
  }
}
