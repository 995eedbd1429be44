package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A value made from files, and made again when their content changes. A bad change keeps the last
 * good value.
 */
public final class Reloaded<T> implements Supplier<T> {
  private static final Logger LOG = LoggerFactory.getLogger(Reloaded.class);

  public interface Loader<T> {
    T load() throws Misconfigured;
  }

  private final List<Path> files;
  private final Loader<T> loader;
  private byte[][] seen;
  private volatile T value;

  public Reloaded(List<Path> files, Loader<T> loader) throws Misconfigured {
    this(files, loader, loader);
  }

  /** For a value whose {@code first} load may also make the files. */
  Reloaded(List<Path> files, Loader<T> first, Loader<T> loader) throws Misconfigured {
    this.files = files;
    this.loader = loader;
    seen = content(files);
    value = first.load();
    if (seen[0].length == 0) {
      seen = content(files);
    }
  }

  @Override
  public T get() {
    return value;
  }

  /** Whether there is a new value. For one thread only. */
  public boolean refresh() {
    try {
      byte[][] now = content(files);
      if (Arrays.deepEquals(now, seen)) {
        return false;
      }
      seen = now;
      value = loader.load();
      LOG.info("Reloaded {}", files.get(0));
      return true;
    } catch (Misconfigured | RuntimeException e) {
      LOG.error("Reload failed, keeping the last good certificate: {}", e.getMessage());
      return false;
    }
  }

  private static byte[][] content(List<Path> files) {
    byte[][] content = new byte[files.size()][];
    for (int i = 0; i < content.length; i++) {
      try {
        content[i] = YamlFile.content(files.get(i));
      } catch (Misconfigured e) {
        // The loader reports the failure, once for each change.
        content[i] = new byte[0];
      }
    }
    return content;
  }
}
