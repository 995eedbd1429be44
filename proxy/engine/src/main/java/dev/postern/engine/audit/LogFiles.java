package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Sha256;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The files of some audit logs, for those who copy them while they grow and rotate. A file is known
 * by how its first record begins, which holds the chain and the number, and so outlasts a rename.
 */
public final class LogFiles {
  private static final int HEAD_BYTES = 100;

  /** Names each log's current file. */
  public interface Logs {
    List<Path> current() throws IOException;
  }

  /** One file, as it was when it was listed. */
  public record Part(String id, Path path, long size) {
    /**
     * The whole lines from this offset on, with one char for each byte. Empty if there is none yet,
     * or if the file has been renamed since it was listed.
     */
    public String lines(long offset, int maxBytes) throws IOException {
      try (FileChannel file = FileChannel.open(path)) {
        if (!id.equals(idOf(file))) {
          return "";
        }
        String text = new String(read(file, offset, maxBytes), ISO_8859_1);
        int whole = text.lastIndexOf('\n') + 1;
        // Only damage makes a line this long, and it must not stop the copying for ever.
        return whole == 0 && text.length() == maxBytes ? text : text.substring(0, whole);
      } catch (NoSuchFileException renamed) {
        return "";
      }
    }
  }

  private final Logs logs;

  public LogFiles(Logs logs) {
    this.logs = logs;
  }

  /** Each log's files, the oldest first. */
  public List<Part> parts() throws IOException {
    List<Part> all = new ArrayList<>();
    for (Path log : logs.current()) {
      List<Path> names;
      List<Part> parts;
      do {
        names = filesOf(log);
        parts = describe(names);
      } while (!names.equals(filesOf(log))); // A rotation meanwhile would have hidden a file.
      all.addAll(parts);
    }
    return all;
  }

  private static List<Path> filesOf(Path link) throws IOException {
    Path log = Files.isSymbolicLink(link) ? link.toRealPath() : link.toAbsolutePath();
    Pattern rotated = Pattern.compile(Pattern.quote(log.toString()) + "\\.([0-9]{1,18})");
    NavigableMap<Long, Path> byAge = new TreeMap<>(Map.of(Long.MAX_VALUE, log));
    try (DirectoryStream<Path> siblings = Files.newDirectoryStream(log.getParent())) {
      for (Path sibling : siblings) {
        Matcher name = rotated.matcher(sibling.toString());
        if (name.matches()) {
          long number = Long.parseLong(name.group(1));
          // Postern counts up from 000001. With logrotate, 1 is the newest.
          byAge.put(name.group(1).length() >= 6 ? number : -number, sibling);
        }
      }
    }
    return List.copyOf(byAge.values());
  }

  private static List<Part> describe(List<Path> names) throws IOException {
    List<Part> parts = new ArrayList<>();
    for (Path path : names) {
      // A command under exec may be able to put a link beside the log.
      if (Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)) {
        try (FileChannel file = FileChannel.open(path)) {
          if (file.size() >= HEAD_BYTES) {
            parts.add(new Part(idOf(file), path, file.size()));
          }
        } catch (NoSuchFileException renamed) {
          // The caller lists again.
        }
      }
    }
    return parts;
  }

  private static String idOf(FileChannel file) throws IOException {
    return Sha256.hex(read(file, 0, HEAD_BYTES)).substring(0, 16);
  }

  private static byte[] read(FileChannel file, long offset, int maxBytes) throws IOException {
    return Channels.newInputStream(file.position(offset)).readNBytes(maxBytes);
  }
}
