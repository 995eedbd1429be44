package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.io.CharStreams;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Reader;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** The one check between a store's text and a {@link Secret} that is fit for a header. */
public final class SecretValue {
  static final int MAX_BYTES = 64 * 1024;

  /** No encoding of a value within the limit is longer. */
  static final int MAX_ENCODED_BYTES = 4 * MAX_BYTES;

  private static final CharMatcher LINE_BREAK = CharMatcher.anyOf("\r\n");
  private static final Pattern SPACE_AT_AN_END = Pattern.compile("^\\p{Z}|\\p{Z}\\z");
  private static final Pattern INVISIBLE = Pattern.compile("\\p{Cf}");

  private SecretValue() {}

  /** A file or a program's output as text, less its trailing line breaks. */
  static String decode(byte[] content) throws SecretUnavailable {
    // The reader goes by a byte order mark, which it drops, and takes UTF-8 without one.
    try (Reader text = new UnicodeReader(new ByteArrayInputStream(content))) {
      return LINE_BREAK.trimTrailingFrom(CharStreams.toString(text));
    } catch (IOException e) {
      throw new SecretUnavailable("it is not UTF-8 text; save it as UTF-8");
    }
  }

  public static Secret check(String text) throws SecretUnavailable {
    byte[] value = text.getBytes(UTF_8);
    if (value.length == 0) {
      throw new SecretUnavailable("the value is empty");
    }
    if (value.length > MAX_BYTES) {
      throw new SecretUnavailable("the value is longer than 64 KiB");
    }
    for (byte b : value) {
      if (b == '\n' || b == '\r') {
        throw new SecretUnavailable("the value holds a line break");
      }
      if (b == 0) {
        throw new SecretUnavailable(
            "the value holds NUL, as UTF-32 and unmarked UTF-16 do, which is a control character");
      }
      if ((b >= 0 && b < ' ') || b == 0x7f) {
        throw new SecretUnavailable("the value holds a control character");
      }
    }
    if (INVISIBLE.matcher(text).find()) {
      throw new SecretUnavailable(
          "the value holds a byte order mark or another invisible character");
    }
    // An origin would trim the space, and so receive something other than the secret.
    if (SPACE_AT_AN_END.matcher(text).find()) {
      throw new SecretUnavailable("the value starts or ends with a space");
    }
    return Secret.of(value);
  }
}
