package dev.postern.engine.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The folder that outlives a run. A reader sees each file whole, old or new. */
public final class StateFolder {
  private static final String OWNER_ONLY = "rw-------";

  /** Closing any descriptor of a file drops the process's lock on it, so none is opened twice. */
  private static final Set<Path> LOCKED = ConcurrentHashMap.newKeySet();

  private final Path folder;

  private StateFolder(Path folder) {
    this.folder = folder;
  }

  /** Makes the folder, for its owner alone, if it is missing. An existing one keeps its mode. */
  public static StateFolder open(Path folder) throws Misconfigured {
    try {
      if (!Files.isDirectory(folder)) {
        Files.createDirectories(folder, mode("rwx------"));
      }
      return new StateFolder(folder);
    } catch (IOException e) {
      throw FileProblem.of(folder, "make the state folder", e);
    }
  }

  public Path resolve(String name) {
    return folder.resolve(name);
  }

  /** Writes a file that anyone may read, unless its content would not change. Says if it did. */
  public boolean publish(String name, String text) throws Misconfigured {
    return publish(name, text.getBytes(UTF_8));
  }

  public boolean publish(String name, byte[] content) throws Misconfigured {
    Path file = resolve(name);
    try {
      boolean changed = !Files.exists(file) || !Arrays.equals(Files.readAllBytes(file), content);
      if (changed) {
        replace(name, content, "rw-r--r--", true);
      }
      return changed;
    } catch (IOException e) {
      throw FileProblem.of(file, "write it", e);
    }
  }

  /** Writes a file for the owner alone; {@code durable} waits until the disk has it. */
  public void writePrivate(String name, String text, boolean durable) throws IOException {
    replace(name, text.getBytes(UTF_8), OWNER_ONLY, durable);
  }

  /** Maps a file for the owner alone, and makes it if it is missing. */
  public MappedFile map(String name) throws IOException {
    Path file = resolve(name);
    return new MappedFile(
        file, FileChannel.open(file, Set.of(CREATE, READ, WRITE), mode(OWNER_ONLY)));
  }

  /** Makes a private file if it is missing. Processes that race here all get the same one. */
  public Path createPrivateOnce(String name, Supplier<String> text) throws Misconfigured {
    Path file = resolve(name);
    if (Files.exists(file)) {
      return file;
    }
    synchronized (StateFolder.class) {
      try (FileChannel turn = openLockFile(resolve("create.lock"))) {
        turn.lock();
        if (!Files.exists(file)) {
          writePrivate(name, text.get(), true);
        }
        return file;
      } catch (IOException e) {
        throw FileProblem.of(file, "write it", e);
      }
    }
  }

  /** Claims the folder for one running proxy. The system frees the claim if the process dies. */
  public Lock lock() throws Misconfigured {
    try {
      Path file = folder.toRealPath().resolve("run.lock");
      if (!LOCKED.add(file)) {
        throw inUse();
      }
      boolean held = false;
      try {
        FileChannel channel = openLockFile(file);
        try {
          held = channel.tryLock() != null;
        } finally {
          if (!held) {
            channel.close();
          }
        }
        if (!held) {
          throw inUse();
        }
        return new Lock(file, channel);
      } finally {
        if (!held) {
          LOCKED.remove(file);
        }
      }
    } catch (IOException e) {
      throw FileProblem.of(folder, "lock the state folder", e);
    }
  }

  private InUse inUse() {
    return new InUse(
        folder + ": another Postern is using this state folder; give each its own --state-dir");
  }

  private void replace(String name, byte[] content, String mode, boolean durable)
      throws IOException {
    Path draft = Files.createTempFile(folder, "." + name, ".tmp", mode(OWNER_ONLY));
    try {
      Files.write(draft, content);
      if (durable) {
        try (FileChannel channel = FileChannel.open(draft, WRITE)) {
          channel.force(true);
        }
      }
      Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString(mode));
      Files.move(draft, resolve(name), StandardCopyOption.ATOMIC_MOVE);
      if (durable) {
        try (FileChannel names = FileChannel.open(folder)) {
          names.force(true);
        }
      }
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static FileChannel openLockFile(Path file) throws IOException {
    return FileChannel.open(file, Set.of(CREATE, WRITE), mode(OWNER_ONLY));
  }

  private static FileAttribute<Set<PosixFilePermission>> mode(String mode) {
    return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode));
  }

  /** One proxy's claim on the folder. */
  public static final class Lock implements AutoCloseable {
    private final Path file;
    private final FileChannel channel;

    private Lock(Path file, FileChannel channel) {
      this.file = file;
      this.channel = channel;
    }

    @Override
    public void close() throws IOException {
      if (channel.isOpen()) {
        try {
          channel.close();
        } finally {
          LOCKED.remove(file);
        }
      }
    }
  }
}
