package dev.postern.engine.audit;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import dev.postern.engine.state.Disk;
import dev.postern.engine.state.FileProblem;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A file that is appended to, and renamed to {@code NAME.000001} and so on when it is full. */
final class FileSink implements Sink {
  private static final Logger LOG = LoggerFactory.getLogger(FileSink.class);

  /** Another process holds the file's lock. */
  static final class Taken extends IOException {
    private static final long serialVersionUID = 1L;

    Taken() {
      super("another Postern is writing to it");
    }
  }

  private final Path file;
  private final long rotateBytes;
  private final int keepFiles;
  private final Duration keepFor;
  private final LogTail tail;
  private final DiskReserve reserve;
  private final Queue<Path> rotatedUnsynced = new ConcurrentLinkedQueue<>();
  private volatile FileChannel channel;
  private boolean usingReserve;
  private long reserveDueNanos = System.nanoTime();
  private long pruneDueNanos = System.nanoTime();
  private int rotatedCount;
  private @Nullable Object identity;
  private long size;
  private long rotateAt;
  private boolean renamed;

  FileSink(Path file, long rotateBytes, int keepFiles, Duration keepFor) throws IOException {
    // Rotation renames the file itself, not a link to it.
    this.file =
        Files.exists(file)
            ? file.toRealPath()
            : folderOf(file).toRealPath().resolve(file.getFileName());
    this.rotateBytes = rotateBytes > 0 ? rotateBytes : Long.MAX_VALUE / 2;
    this.keepFiles = keepFiles;
    this.keepFor = keepFor;
    tail = readTail();
    rotatedCount = rotatedFiles().size();
    channel = open();
    reserve = new DiskReserve(folderOf(this.file));
    keepReserve();
  }

  @Override
  public String name() {
    return file.toString();
  }

  @Override
  public LogTail tail() {
    return tail;
  }

  @Override
  public boolean canResume() {
    return true;
  }

  @Override
  public int write(byte[] bytes, int offset, int length) throws IOException {
    while (true) {
      try {
        int count = channel.write(ByteBuffer.wrap(bytes, offset, length));
        size += count;
        keepReserve();
        return count;
      } catch (IOException e) {
        if (!usingReserve || !reserve.freeSome()) {
          throw e;
        }
      }
    }
  }

  @Override
  public boolean reopenIfGone() throws IOException {
    if (channel.isOpen() && isInPlace()) {
      return false;
    }
    channel.close();
    channel = open();
    boolean byOthers = !renamed;
    renamed = false;
    return byOthers;
  }

  @Override
  public long room() {
    return rotateAt - size;
  }

  @Override
  public void rotate() throws IOException {
    try {
      NavigableMap<Long, Path> older = rotatedFiles();
      long number = older.isEmpty() ? 1 : older.lastKey() + 1;
      rotatedUnsynced.add(
          Files.move(file, Path.of(file + String.format(Locale.ROOT, ".%06d", number))));
      renamed = true;
      prune();
    } catch (IOException e) {
      // An oversized log is better than none.
      LOG.warn("Cannot rotate {}: {}", file, FileProblem.why(e));
      rotateAt = size + rotateBytes;
    }
    reopenIfGone();
  }

  @Override
  public void sync() throws IOException {
    try {
      channel.force(false);
    } catch (ClosedChannelException e) {
      LOG.debug("{} was rotated or moved during a sync; another checkpoint follows", file);
    }
    for (Path old = rotatedUnsynced.poll(); old != null; old = rotatedUnsynced.poll()) {
      try (FileChannel rotated = FileChannel.open(old)) {
        rotated.force(false);
      } catch (NoSuchFileException e) {
        LOG.debug("{} was removed before it was synced", old);
      }
    }
    try (FileChannel names = FileChannel.open(folderOf(file))) {
      names.force(true);
    } catch (IOException e) {
      LOG.debug("Not every file system can sync a folder: {}", e.toString());
    }
  }

  @Override
  public long freeBytes() {
    long free = Disk.freeBytes(folderOf(file));
    double growth = (double) Math.max(0, keepFiles - rotatedCount) * rotateBytes + room();
    return keepFiles > 0 && rotatedCount <= keepFiles && growth < free ? Long.MAX_VALUE : free;
  }

  @Override
  public boolean isOverfull() {
    if (keepFor.isZero() || keepFiles == 0 || rotatedCount <= keepFiles) {
      return false;
    }
    if (System.nanoTime() - pruneDueNanos >= 0) {
      pruneDueNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
      try {
        prune();
      } catch (IOException e) {
        LOG.debug("Cannot delete an old file of {}: {}", file, FileProblem.why(e));
      }
    }
    return rotatedCount > keepFiles;
  }

  @Override
  public void useReserve() {
    usingReserve = true;
  }

  @Override
  public void dropReserve() throws IOException {
    reserve.close();
  }

  @Override
  public void close() throws IOException {
    try (reserve) {
      channel.close();
    }
  }

  private void prune() throws IOException {
    Collection<Path> rotated = rotatedFiles().values();
    rotatedCount = rotated.size();
    for (Path oldest : rotated) {
      if (keepFiles == 0 || rotatedCount <= keepFiles || isYoung(oldest)) {
        return;
      }
      Files.deleteIfExists(oldest);
      rotatedCount--;
    }
  }

  private boolean isYoung(Path rotated) throws IOException {
    return !keepFor.isZero()
        && Files.getLastModifiedTime(rotated).toInstant().plus(keepFor).isAfter(Instant.now());
  }

  /** Refills the reserve periodically, since the disk may have been too full before. */
  private void keepReserve() {
    if (!usingReserve && System.nanoTime() - reserveDueNanos >= 0) {
      reserveDueNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(10);
      reserve.fill();
    }
  }

  private boolean isInPlace() throws IOException {
    try {
      BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
      return Objects.equals(now.fileKey(), identity) && now.size() >= size;
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  private FileChannel open() throws IOException {
    var mode = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-r-----"));
    FileChannel opened = FileChannel.open(file, Set.of(CREATE, APPEND), mode);
    try {
      if (!tryLock(opened)) {
        throw new Taken();
      }
      identity = Files.readAttributes(file, BasicFileAttributes.class).fileKey();
      size = opened.size();
      rotateAt = rotateBytes;
      return opened;
    } catch (IOException e) {
      opened.close();
      throw e;
    }
  }

  private static boolean tryLock(FileChannel channel) throws IOException {
    try {
      // A byte far past the end, so that readers are free even where locks are mandatory.
      return channel.tryLock(Long.MAX_VALUE - 1, 1, false) != null;
    } catch (OverlappingFileLockException e) {
      return false;
    }
  }

  /** Just after a rotation, the last record is in the newest rotated file. */
  private LogTail readTail() throws IOException {
    LogTail own = LogTail.of(file);
    if (own.last() != null) {
      return own;
    }
    NavigableMap<Long, Path> older = rotatedFiles();
    ChainPosition last = older.isEmpty() ? null : LogTail.of(older.lastEntry().getValue()).last();
    return new LogTail(last, own.torn(), own.needsLineBreak());
  }

  private NavigableMap<Long, Path> rotatedFiles() throws IOException {
    Pattern rotated = Pattern.compile(Pattern.quote(file.toString()) + "\\.([0-9]{6,18})");
    NavigableMap<Long, Path> found = new TreeMap<>();
    try (DirectoryStream<Path> siblings = Files.newDirectoryStream(folderOf(file))) {
      for (Path sibling : siblings) {
        Matcher name = rotated.matcher(sibling.toString());
        if (name.matches()) {
          found.put(Long.parseLong(name.group(1)), sibling);
        }
      }
    }
    return found;
  }

  private static Path folderOf(Path file) {
    return Objects.requireNonNull(file.toAbsolutePath().getParent());
  }
}
