package dev.postern.engine.audit;

import dev.postern.engine.state.MappedFile;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The records that the log does not have yet, in a mapped file that outlives the process. Any
 * thread may call it.
 *
 * <p>The file is a row of cells. Cell 0 is the file's header, and an entry takes a run of others.
 * One byte makes an entry live: it is set last and cleared first, so a kill leaves an entry whole
 * or absent. Records are printable ASCII, so no other cell can begin with that byte.
 *
 * <p>Before its line is written, an entry is stamped with the line's {@code seq}. The next start
 * compares the stamp with the log's last line, and so writes no record twice.
 */
final class Journal {
  private static final String FILE = "audit.journal";
  private static final int CELL = 128;
  private static final int SEGMENT_CELLS = MappedFile.SEGMENT_BYTES / CELL;

  // The file's header: the chain that the stamps count in, and how many records are in memory only.
  private static final int CHAIN_AT = 0;
  private static final int UNSAVED_AT = 8;

  // An entry: the live byte, then these.
  private static final byte LIVE = 1;
  private static final int LENGTH_AT = 4;
  private static final int SEQ_AT = 8;
  private static final int CHECKSUM_AT = 16;
  private static final int SERIAL_AT = 20;
  private static final int REPLACES_AT = 28;
  private static final int TIME_AT = 36;
  private static final int TEXT_AT = 44;

  /** The most that records other than intents may take, since the file counts as memory. */
  private static final int SPARE_CELLS = (1 << 20) / CELL;

  /** The disk space that the journal must leave free, since the log may share the disk. */
  private static final long LEFT_BY_INTENTS = 512 << 10;

  private static final long LEFT_BY_OTHERS = 4 << 20;

  /** The location of one record in the journal. */
  record Entry(ByteBuffer segment, int cell, int cells, long serial, boolean intent) {
    private int offset() {
      return offsetOf(cell);
    }

    void stamp(long seq) {
      segment.putLong(offset() + SEQ_AT, seq);
    }
  }

  private final MappedFile file;
  private final ByteBuffer header;
  private final BitSet taken = new BitSet();
  private final CRC32C crc = new CRC32C();
  private int cursor;
  private int usedCells;
  private int spareCells;
  private long lastSerial;
  private boolean sealed;
  private boolean closed;

  Journal(StateFolder state) throws IOException {
    file = state.map(FILE);
    header = file.segment(0);
    taken.set(0);
  }

  /**
   * The entries that the log lacks, oldest first. All others are freed, and no stamp is left, so a
   * crash at any point of this leads to the same answer.
   *
   * @param last the log's last line, if it can be read back
   */
  synchronized List<Event> unwritten(@Nullable ChainPosition last) {
    long written = last != null && idOf(last) == header.getLong(CHAIN_AT) ? last.seq() : 0;
    List<Entry> entries = scan();
    Set<Long> replaced = new HashSet<>();
    entries.forEach(entry -> replaced.add(entry.segment.getLong(entry.offset() + REPLACES_AT)));
    List<Event> events = new ArrayList<>();
    for (Entry entry : entries) {
      long seq = entry.segment.getLong(entry.offset() + SEQ_AT);
      if (replaced.contains(entry.serial) || (seq > 0 && seq <= written)) {
        free(entry);
      } else {
        entry.stamp(0);
        byte[] text = new byte[entry.segment.getInt(entry.offset() + LENGTH_AT)];
        entry.segment.get(entry.offset() + TEXT_AT, text);
        events.add(new Event(entry.segment.getLong(entry.offset() + TIME_AT), text, entry));
      }
    }
    return events;
  }

  /** Called last at shutdown. Returns the intents of requests that never ended. */
  synchronized List<Event> seal() {
    sealed = true;
    return unwritten(null);
  }

  /** Sets the chain to which later stamps refer. Call this after {@link #unwritten}. */
  synchronized void setChain(ChainPosition position) {
    header.putLong(CHAIN_AT, idOf(position));
  }

  /** Stores the record that a request gets if it never ends. Null if the journal is full. */
  synchronized @Nullable Entry storeIntent(Event event, @Nullable Entry earlier) {
    Entry entry = store(event, true, earlier == null ? 0 : earlier.serial);
    if (entry != null && earlier != null) {
      free(earlier);
    }
    return entry;
  }

  /**
   * Stores a finished record in place of its request's intent. If the journal is full, the intent
   * stays instead; if there is no intent either, the record counts as {@link #unsaved}.
   */
  synchronized Event keep(Event event, @Nullable Entry intent) {
    Entry entry = store(event, false, intent == null ? 0 : intent.serial);
    if (entry != null && intent != null) {
      free(intent);
    } else if (entry == null && intent == null) {
      addUnsaved(1);
    }
    return new Event(event.timeMillis(), event.text(), entry != null ? entry : intent);
  }

  /** Frees an event from {@link #keep} or {@link #unwritten}, once the log has it. */
  synchronized void release(Event event) {
    Entry entry = event.entry();
    if (entry != null) {
      free(entry);
    } else {
      addUnsaved(-1);
    }
  }

  /** How many records would be lost if the process died now, or were when it last did. */
  synchronized long unsaved() {
    return Math.max(0, header.getLong(UNSAVED_AT));
  }

  synchronized void addUnsaved(long count) {
    if (!closed) {
      header.putLong(UNSAVED_AT, unsaved() + count);
    }
  }

  synchronized long usedBytes() {
    return (long) usedCells * CELL;
  }

  void sync() throws IOException {
    file.sync();
  }

  /** Nothing is changed after this, since another process may have the file. */
  synchronized void close() throws IOException {
    sealed = true;
    closed = true;
    try (MappedFile closing = file) {
      if (usedCells == 0) {
        closing.shrink();
      }
    }
  }

  private @Nullable Entry store(Event event, boolean intent, long replaces) {
    int cells = cellsFor(event.text().length);
    if (sealed || cells > SEGMENT_CELLS || (!intent && spareCells + cells > SPARE_CELLS)) {
      return null;
    }
    // With a quarter left free, the search is short.
    int cell = usedCells + cells <= capacity() / 4 * 3 ? findRun(cells) : -1;
    if (cell < 0 && file.grow(intent ? LEFT_BY_INTENTS : LEFT_BY_OTHERS)) {
      cell = capacity() - SEGMENT_CELLS;
    } else if (cell < 0 && intent) {
      cell = findRun(cells);
    }
    if (cell < 0) {
      return null;
    }
    cursor = cell + cells;
    Entry entry = take(cell, cells, ++lastSerial, intent);
    ByteBuffer segment = entry.segment;
    int at = entry.offset();
    segment.putInt(at + LENGTH_AT, event.text().length).putLong(at + SEQ_AT, 0);
    segment.putLong(at + SERIAL_AT, entry.serial).putLong(at + REPLACES_AT, replaces);
    segment.putLong(at + TIME_AT, event.timeMillis()).put(at + TEXT_AT, event.text());
    segment.putInt(at + CHECKSUM_AT, checksum(segment, at, event.text().length));
    VarHandle.storeStoreFence();
    segment.put(at, LIVE);
    return entry;
  }

  /** The next free run within one segment, from where the last ended; -1 if there is none. */
  private int findRun(int cells) {
    for (int from : new int[] {cursor, 0}) {
      int start = taken.nextClearBit(from);
      while (start < capacity()) {
        int limit = Math.min(start + cells, (start / SEGMENT_CELLS + 1) * SEGMENT_CELLS);
        int end = start;
        while (end < limit && !taken.get(end)) {
          end++;
        }
        if (end - start == cells) {
          return start;
        }
        start = taken.nextClearBit(end);
      }
    }
    return -1;
  }

  private Entry take(int cell, int cells, long serial, boolean intent) {
    taken.set(cell, cell + cells);
    usedCells += cells;
    spareCells += intent ? 0 : cells;
    return new Entry(file.segment(cell / SEGMENT_CELLS), cell, cells, serial, intent);
  }

  private void free(Entry entry) {
    if (closed) {
      return;
    }
    VarHandle.storeStoreFence();
    entry.segment.put(entry.offset(), (byte) 0);
    VarHandle.storeStoreFence();
    taken.clear(entry.cell, entry.cell + entry.cells);
    usedCells -= entry.cells;
    spareCells -= entry.intent ? 0 : entry.cells;
  }

  /** Reads the live entries afresh. One that a power cut has damaged counts as a lost record. */
  private List<Entry> scan() {
    taken.clear(1, capacity());
    usedCells = 0;
    spareCells = 0;
    List<Entry> entries = new ArrayList<>();
    for (int cell = 1; cell < capacity(); cell = taken.nextClearBit(cell + 1)) {
      ByteBuffer segment = file.segment(cell / SEGMENT_CELLS);
      int at = offsetOf(cell);
      if (segment.get(at) != LIVE) {
        continue;
      }
      int length = segment.getInt(at + LENGTH_AT);
      if (length > 0
          && length <= segment.capacity() - at - TEXT_AT
          && checksum(segment, at, length) == segment.getInt(at + CHECKSUM_AT)) {
        long serial = segment.getLong(at + SERIAL_AT);
        lastSerial = Math.max(lastSerial, serial);
        entries.add(take(cell, cellsFor(length), serial, true));
      } else {
        addUnsaved(1);
        segment.put(at, (byte) 0);
      }
    }
    entries.sort(Comparator.comparingLong(Entry::serial));
    return entries;
  }

  private int checksum(ByteBuffer segment, int at, int length) {
    crc.reset();
    crc.update(segment.slice(at + SERIAL_AT, TEXT_AT - SERIAL_AT + length));
    return (int) crc.getValue();
  }

  private int capacity() {
    return file.segments() * SEGMENT_CELLS;
  }

  private static int offsetOf(int cell) {
    return cell % SEGMENT_CELLS * CELL;
  }

  private static int cellsFor(int length) {
    return (TEXT_AT + length + CELL - 1) / CELL;
  }

  private static long idOf(ChainPosition position) {
    return Long.parseUnsignedLong(position.chain(), 0, 16, 16);
  }
}
