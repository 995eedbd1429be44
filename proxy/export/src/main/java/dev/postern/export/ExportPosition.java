package dev.postern.export;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.LogFiles;
import dev.postern.engine.state.InUse;
import dev.postern.engine.state.StateFolder;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** How much of each file of the log has been exported. */
public final class ExportPosition implements Closeable {
  private static final String FILE = "position";
  private static final Pattern ENTRY = Pattern.compile("(?m)^(\\w+) ([0-9]{1,18})\n");

  private final Map<String, Long> bytesById = new HashMap<>();
  private final @Nullable StateFolder folder;
  private StateFolder.@Nullable Lock lock;

  private ExportPosition(@Nullable StateFolder folder) {
    this.folder = folder;
  }

  /** Leaves out what these files hold now, and is forgotten at the end of the run. */
  public static ExportPosition after(List<LogFiles.Part> parts) {
    ExportPosition position = new ExportPosition(null);
    parts.forEach(part -> position.bytesById.put(part.id(), part.size()));
    return position;
  }

  /** Outlasts the run. Of the proxies that share the folder, one at a time exports for all. */
  public static ExportPosition keptIn(StateFolder folder) {
    return new ExportPosition(folder);
  }

  /** False while another proxy exports. A position that cannot be read only repeats records. */
  boolean claim() throws Misconfigured, IOException {
    if (folder == null || lock != null) {
      return true;
    }
    try {
      lock = folder.lock();
    } catch (InUse e) {
      return false;
    }
    if (Files.exists(folder.resolve(FILE))) {
      ENTRY
          .matcher(Files.readString(folder.resolve(FILE), ISO_8859_1))
          .results()
          .forEach(entry -> bytesById.put(entry.group(1), Long.valueOf(entry.group(2))));
    }
    return true;
  }

  long of(LogFiles.Part part) {
    return bytesById.getOrDefault(part.id(), 0L);
  }

  void keepOnly(List<LogFiles.Part> parts) {
    bytesById.keySet().retainAll(parts.stream().map(LogFiles.Part::id).collect(Collectors.toSet()));
  }

  void advance(LogFiles.Part part, long bytes) throws IOException {
    bytesById.merge(part.id(), bytes, Long::sum);
    if (folder != null) {
      StringBuilder text = new StringBuilder();
      bytesById.forEach((id, offset) -> text.append(id).append(' ').append(offset).append('\n'));
      folder.writePrivate(FILE, text.toString(), false);
    }
  }

  @Override
  public void close() throws IOException {
    if (lock != null) {
      lock.close();
    }
  }
}
