package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.zip.GZIPOutputStream;

/** Bodies for tests. */
public final class Bytes {
  private Bytes() {}

  /** JSON that was written with single quotes, to spare the escapes. */
  public static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }

  public static byte[] gzip(String text) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    unchecked(
        () -> {
          try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
            out.write(text.getBytes(UTF_8));
          }
        });
    return bytes.toByteArray();
  }
}
