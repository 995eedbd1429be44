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
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Map;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads secrets from Postern's own files and environment. */
final class LocalSource {
  private static final CharMatcher LINE_BREAK = CharMatcher.anyOf("\r\n");

  private final Map<String, String> environment;

  LocalSource(Map<String, String> environment) {
    this.environment = Map.copyOf(environment);
  }

  Secret read(SecretRef.Env ref) throws SecretUnavailable {
    String value = environment.get(ref.name());
    if (value == null) {
      throw new SecretUnavailable("it is not set");
    }
    return SecretValue.check(value);
  }

  static Secret read(SecretRef.File ref) throws SecretUnavailable {
    try {
      // Opening a pipe would hold this thread until something wrote to it.
      BasicFileAttributes attributes = Files.readAttributes(ref.path(), BasicFileAttributes.class);
      if (!attributes.isRegularFile()) {
        throw new SecretUnavailable("it is not a regular file");
      }
      if (attributes.size() > 4L * SecretValue.MAX_BYTES) {
        throw new SecretUnavailable("it is longer than 64 KiB");
      }
      // The reader goes by a byte order mark, which it drops, and takes UTF-8 without one.
      try (Reader file = new UnicodeReader(Files.newInputStream(ref.path()))) {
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
