package dev.postern.engine.secret;

import com.google.common.base.CharMatcher;
import com.google.common.io.CharStreams;
import dev.postern.core.policy.SecretRef;
import java.io.IOException;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Secrets in files, one to a file. */
public final class FileStore implements SecretStore {
  private static final CharMatcher LINE_BREAK = CharMatcher.anyOf("\r\n");

  // A pool of its own, so that another store that hangs delays no file.
  private final FetchPool threads;

  public FileStore(SecretRuntime runtime) {
    this.threads = new FetchPool("postern-secret", 2, runtime.deadline());
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.File;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(
      SecretRef ref, @Nullable String owner, @Nullable FetchedSecret renewable) {
    return threads.start(() -> new FetchedSecret(read(path(ref))));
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
    try {
      // Opening a pipe would hold this thread until something wrote to it.
      BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
      if (!attributes.isRegularFile()) {
        throw new SecretUnavailable("it is not a regular file");
      }
      if (attributes.size() > 4L * SecretValue.MAX_BYTES) {
        throw new SecretUnavailable("it is longer than 64 KiB");
      }
      // The reader goes by a byte order mark, which it drops, and takes UTF-8 without one.
      try (Reader file = new UnicodeReader(Files.newInputStream(path))) {
        return SecretValue.check(LINE_BREAK.trimTrailingFrom(CharStreams.toString(file)));
      }
    } catch (CharacterCodingException e) {
      throw new SecretUnavailable("it is not UTF-8 text; save it as UTF-8");
    } catch (NoSuchFileException e) {
      throw new SecretUnavailable("there is no such file");
    } catch (AccessDeniedException e) {
      throw new SecretUnavailable("permission denied");
    } catch (IOException e) {
      throw new SecretUnavailable("it cannot be read: " + e.getMessage());
    }
  }
}
