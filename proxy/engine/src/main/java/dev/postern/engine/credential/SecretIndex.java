package dev.postern.engine.credential;

import dev.postern.core.net.Host;
import dev.postern.engine.credential.SecretBlocks.Block;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Finds the blocks of any number of secrets in one pass. Immutable.
 *
 * <p>It samples five bytes at every fourth place, and then compares eight at once. A search that
 * skips by what it has matched would be faster, but its speed would tell a client that can have
 * text echoed how much of a guess was right.
 */
final class SecretIndex {
  /** Receives each span to mask. Spans come in no order, and may overlap. */
  interface Matches {
    void found(int start, int end, boolean ambiguous);
  }

  /** A block, and its first eight bytes. */
  private record Entry(long anchor, long mask, SecretPattern pattern, EncodedForm form, int block) {
    void check(byte[] text, int from, int at, int to, Matches matches) {
      if (form.hasBlockAt(block, text, at, to)) {
        matches.found(
            form.maskStart(block, text, at, from),
            form.maskEnd(block, text, at, to),
            pattern.ambiguous());
      }
    }
  }

  private static final int STRIDE = 4;

  /** Five bytes: wherever a block starts, one sample lies within its first eight. */
  private static final long SAMPLE = -1L >>> (Byte.SIZE * (STRIDE - 1));

  /** Gives the filter about one false positive in a hundred samples. */
  private static final int FILTER_BITS_PER_BLOCK = 512;

  private static final int MAX_FILTER_BITS = 1 << 23;

  /** Random, so that a client cannot choose text that passes the filter. */
  private final long multiplier = ThreadLocalRandom.current().nextLong() | 1;

  private final long[] filter;
  private final Entry[] entries;
  private final long[] anchors;
  private final List<Entry> shortEntries = new ArrayList<>();
  private final List<SecretPattern> irregular = new ArrayList<>();

  SecretIndex(Collection<SecretPattern> patterns) {
    this(null, Set.of(), patterns);
  }

  /** Reuses the sorted entries of {@code earlier}, since this runs on an event loop. */
  SecretIndex(
      @Nullable SecretIndex earlier, Set<SecretPattern> removed, Collection<SecretPattern> added) {
    List<Entry> all = new ArrayList<>();
    if (earlier != null) {
      all.addAll(Arrays.asList(earlier.entries));
      shortEntries.addAll(earlier.shortEntries);
      irregular.addAll(earlier.irregular);
    }
    if (!removed.isEmpty()) {
      all.removeIf(entry -> removed.contains(entry.pattern()));
      shortEntries.removeIf(entry -> removed.contains(entry.pattern()));
      irregular.removeIf(removed::contains);
    }
    List<Entry> fresh = new ArrayList<>();
    added.forEach(pattern -> index(pattern, fresh));
    fresh.sort(Comparator.comparingLong(Entry::anchor));

    long[] known =
        earlier != null && removed.isEmpty()
            ? earlier.anchors
            : all.stream().mapToLong(Entry::anchor).toArray();
    entries = new Entry[all.size() + fresh.size()];
    anchors = new long[entries.length];
    for (int at = 0, old = 0, next = 0; at < entries.length; at++) {
      boolean takesOld =
          next == fresh.size() || (old < known.length && known[old] <= fresh.get(next).anchor());
      anchors[at] = takesOld ? known[old] : fresh.get(next).anchor();
      entries[at] = takesOld ? all.get(old++) : fresh.get(next++);
    }

    long bits = Math.min(MAX_FILTER_BITS, (entries.length + 1L) * FILTER_BITS_PER_BLOCK);
    filter = new long[(int) Long.highestOneBit(2 * bits - 1) / Long.SIZE];
    for (long anchor : anchors) {
      addToFilter(anchor);
      for (int offset = 0; offset < STRIDE; offset++) {
        addToFilter(anchor >>> (Byte.SIZE * offset) & SAMPLE);
      }
    }
  }

  /** Whether every echo on this host is a run of at least eight ASCII bytes. */
  boolean needsOnlyAscii(Host host) {
    return irregular.isEmpty() || irregular.stream().noneMatch(pattern -> pattern.isFor(host));
  }

  boolean hasAmbiguous(Host host) {
    return !irregular.isEmpty()
        && irregular.stream().anyMatch(pattern -> pattern.ambiguous() && pattern.isFor(host));
  }

  /** Finds the blocks that lie within {@code [from, to)}, exactly as they are there. */
  void find(byte[] text, int from, int to, Host host, Matches matches) {
    int last = to - Long.BYTES;
    for (int at = nextSample(text, from, last);
        at <= last;
        at = nextSample(text, at + STRIDE, last)) {
      for (int start = at; start < at + STRIDE && start <= last; start++) {
        if (passesFilter(Words.at(text, start))) {
          check(text, from, start, to, host, matches);
        }
      }
    }
    for (int i = 0; i < shortEntries.size(); i++) {
      Entry entry = shortEntries.get(i);
      for (int at = entry.pattern().isFor(host) ? from : to; at < to; at++) {
        if ((Words.at(text, at) & entry.mask()) == entry.anchor()) {
          entry.check(text, from, at, to, matches);
        }
      }
    }
  }

  private void index(SecretPattern pattern, List<Entry> wholeWords) {
    boolean regular = !pattern.ambiguous();
    for (EncodedForm form : pattern.forms()) {
      for (int i = 0; i < form.blocks().size(); i++) {
        Entry entry = entry(pattern, form, i);
        (entry.mask() == -1 ? wholeWords : shortEntries).add(entry);
        regular &= entry.mask() == -1;
      }
      regular &= isAscii(form.text());
    }
    if (!regular) {
      irregular.add(pattern);
    }
  }

  private void check(byte[] text, int from, int at, int to, Host host, Matches matches) {
    long word = Words.at(text, at);
    int index = Arrays.binarySearch(anchors, word);
    while (index > 0 && anchors[index - 1] == word) {
      index--;
    }
    for (; index >= 0 && index < anchors.length && anchors[index] == word; index++) {
      if (entries[index].pattern().isFor(host)) {
        entries[index].check(text, from, at, to, matches);
      }
    }
  }

  /** The first of the next four places at which a block may start. */
  private int nextSample(byte[] text, int from, int last) {
    int end = last + 1;
    for (int at = from; at < end; at += STRIDE) {
      if (passesFilter(Words.at(text, at + STRIDE - 1) & SAMPLE)) {
        return at;
      }
    }
    return end;
  }

  private boolean passesFilter(long key) {
    long hash = (key * multiplier) >>> 40;
    return (filter[(int) (hash >>> 6) & (filter.length - 1)] >>> hash & 1) != 0;
  }

  private void addToFilter(long key) {
    long hash = (key * multiplier) >>> 40;
    filter[(int) (hash >>> 6) & (filter.length - 1)] |= 1L << hash;
  }

  private static Entry entry(SecretPattern pattern, EncodedForm form, int index) {
    Block block = form.blocks().get(index);
    int length = Math.min(Long.BYTES, block.end() - block.start());
    long mask = -1L >>> (Long.SIZE - Byte.SIZE * length);
    byte[] start = Arrays.copyOfRange(form.text(), block.start(), block.start() + Long.BYTES);
    return new Entry(Words.at(start, 0) & mask, mask, pattern, form, index);
  }

  private static boolean isAscii(byte[] text) {
    for (byte b : text) {
      if (b < 0) {
        return false;
      }
    }
    return true;
  }
}
