package dev.postern.core.yaml;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file's text, without its byte order mark.
 *
 * @param guessed whether it was not Unicode, and was read as Windows-1252
 */
record Decoded(String text, boolean guessed) {
  private static final String BYTE_ORDER_MARK = Character.toString(0xfeff);

  /** YAML ends a comment at these, where a reviewer's screen shows it going on. */
  private static final Pattern HIDDEN_BREAK = Pattern.compile("[\\x{85}\\x{2028}\\x{2029}]");

  static Decoded of(String name, byte[] content) throws Misconfigured {
    Charset charset = charset(content);
    CharBuffer buffer = CharBuffer.allocate(content.length);
    boolean failed = charset.newDecoder().decode(ByteBuffer.wrap(content), buffer, true).isError();
    String text = buffer.flip().toString();
    boolean marked = text.startsWith(BYTE_ORDER_MARK);
    boolean guessed = failed && charset.equals(UTF_8) && !marked;
    if (guessed) {
      text = new String(content, Charset.forName("windows-1252"));
    }
    Decoded decoded = new Decoded(marked ? text.substring(1) : text, guessed);
    int bad = failed && !guessed ? decoded.text.length() : decoded.text.indexOf(0);
    if (bad >= 0) {
      throw decoded.problem(name, bad, "the file is not " + charset + " text (save it as UTF-8)");
    }
    Matcher hidden = HIDDEN_BREAK.matcher(decoded.text);
    if (hidden.find()) {
      throw decoded.problem(
          name,
          hidden.start(),
          "U+%04X is a line break that most editors do not show (remove it)"
              .formatted((int) hidden.group().charAt(0)));
    }
    return decoded;
  }

  /** YAML starts with a byte order mark or with ASCII, so the zeros give a wide encoding away. */
  private static Charset charset(byte[] content) {
    String start = HexFormat.of().formatHex(content, 0, Math.min(4, content.length));
    if (start.matches("0000feff|000000..")) {
      return Charset.forName("UTF-32BE");
    }
    if (start.matches("fffe0000|..000000")) {
      return Charset.forName("UTF-32LE");
    }
    if (start.matches("(feff|00..).*")) {
      return UTF_16BE;
    }
    return start.matches("(fffe|..00).*") ? UTF_16LE : UTF_8;
  }

  Misconfigured problem(String name, int index, String message) {
    int line = 1 + (int) text.chars().limit(Math.max(0, index)).filter(c -> c == '\n').count();
    return new Misconfigured(YamlFile.line(new Location(name, line), message));
  }
}
