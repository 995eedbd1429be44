package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Secrets in files, one to a file. */
public final class FileStore implements SecretStore {
  private final MonotonicClock time;

  // A pool of its own, so that another store that hangs delays no file.
  private final FetchPool threads;

  public FileStore(SecretRuntime runtime) {
    this.time = runtime.time();
    this.threads = new FetchPool("postern-secret", 2, runtime.deadline());
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.File;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    SecretRef.File file = (SecretRef.File) request.ref();
    return threads.start(() -> SecretParser.fromText(text(file.path()), file.shape(), time));
  }

  @Override
  public Protection protection(List<SecretRef> refs) {
    List<Path> files = refs.stream().map(FileStore::path).toList();
    return new Protection(List.of(), files, List.of(), List.of());
  }

  @Override
  public void close() {
    threads.close();
  }

  private static Path path(SecretRef ref) {
    return ((SecretRef.File) ref).path();
  }

  /** Blocks while the file is read. */
  public static Secret read(Path path) throws SecretUnavailable {
    return SecretValue.check(text(path));
  }

  private static String text(Path path) throws SecretUnavailable {
    try {
      // Opening a pipe would hold this thread until something wrote to it.
      BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
      if (!attributes.isRegularFile()) {
        throw new SecretUnavailable("it is not a regular file");
      }
      if (attributes.size() > SecretValue.MAX_ENCODED_BYTES) {
        throw new SecretUnavailable("it is longer than 64 KiB");
      }
      return SecretValue.decode(Files.readAllBytes(path));
    } catch (NoSuchFileException e) {
      throw new SecretUnavailable("there is no such file");
    } catch (AccessDeniedException e) {
      throw new SecretUnavailable("permission denied");
    } catch (IOException e) {
      throw new SecretUnavailable("it cannot be read: " + e.getMessage());
    }
  }
}
