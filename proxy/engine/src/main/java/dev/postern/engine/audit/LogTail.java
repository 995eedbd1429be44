package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Sha256;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How an earlier run left a log.
 *
 * @param last its last whole record
 * @param torn whatever follows that record, ending in a line break; one char for each byte
 * @param needsLineBreak whether the file lacks its final line break
 */
record LogTail(@Nullable ChainPosition last, String torn, boolean needsLineBreak) {
  static final LogTail NONE = new LogTail(null, "", false);

  /** Several times the longest line. */
  private static final int WINDOW = 256 << 10;

  /** Quotes inside strings are escaped, so no cut-off record can end like a whole one. */
  private static final Pattern RECORD =
      Pattern.compile(
          "\\{\"v\":1,\"chain\":\"([0-9a-f]{32})\",\"seq\":([0-9]{1,18}),.*"
              + ",\"prev\":\"[0-9a-f]{64}\"(?:,\"sig\":\"[^\"]+\")?}");

  static LogTail of(Path file) throws IOException {
    long size = Files.exists(file) ? Files.size(file) : 0;
    if (size == 0) {
      return NONE;
    }
    String text;
    try (InputStream in = Files.newInputStream(file)) {
      in.skipNBytes(Math.max(0, size - WINDOW));
      text = new String(in.readNBytes(WINDOW), ISO_8859_1);
    }
    boolean needsLineBreak = !text.endsWith("\n");
    String lines = needsLineBreak ? text + "\n" : text;
    for (int end = lines.length() - 1; end >= 0; ) {
      int start = lines.lastIndexOf('\n', end - 1) + 1;
      String line = lines.substring(start, end);
      Matcher record = RECORD.matcher(line);
      if (record.matches()) {
        String hash = Sha256.hex(line.getBytes(ISO_8859_1));
        ChainPosition last =
            new ChainPosition(record.group(1), Long.parseLong(record.group(2)), hash);
        return new LogTail(last, lines.substring(end + 1), needsLineBreak);
      }
      end = start - 1;
    }
    if (size > WINDOW) {
      throw new IOException("it does not end in audit records; move it away");
    }
    return new LogTail(null, lines, needsLineBreak);
  }
}
