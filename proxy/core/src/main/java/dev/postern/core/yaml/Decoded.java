package dev.postern.core.yaml;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.text.UnicodeInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file's text, without its byte order mark.
 *
 * @param name of the file, for messages
 * @param lossy whether some bytes were not UTF-8, and were read as U+FFFD
 */
record Decoded(String name, String text, boolean lossy) {
  private static final char REPLACEMENT = 0xfffd;

  /** YAML ends a comment at these characters, where an editor shows the comment going on. */
  private static final Pattern HIDDEN_BREAK = Pattern.compile("[\\x{85}\\x{2028}\\x{2029}]");

  static Decoded of(String name, byte[] content) throws Misconfigured {
    Charset charset = UTF_8;
    StringWriter read = new StringWriter(content.length);
    try {
      UnicodeInput input = UnicodeInput.of(new ByteArrayInputStream(content));
      charset = input.charset();
      input.reader().transferTo(read);
    } catch (IOException e) {
      throw new Decoded(name, read.toString(), true).notText(Integer.MAX_VALUE, charset);
    }
    String text = read.toString();
    int replaced = text.indexOf(REPLACEMENT);
    Decoded decoded = new Decoded(name, text, replaced >= 0 && isMalformed(content, charset));
    // Malformed UTF-16 can swallow a line break, and so turn a rule into a comment.
    int bad = decoded.lossy && !charset.equals(UTF_8) ? replaced : text.indexOf(0);
    if (bad >= 0) {
      throw decoded.notText(bad, charset);
    }
    Matcher hidden = HIDDEN_BREAK.matcher(text);
    if (hidden.find()) {
      throw decoded.problem(
          hidden.start(),
          "U+%04X is a line break that most editors do not show (remove it)"
              .formatted((int) hidden.group().charAt(0)));
    }
    return decoded;
  }

  /** A well-formed file may hold U+FFFD too. */
  private static boolean isMalformed(byte[] content, Charset charset) {
    return charset
        .newDecoder()
        .decode(ByteBuffer.wrap(content), CharBuffer.allocate(content.length), true)
        .isError();
  }

  private Misconfigured notText(int index, Charset charset) {
    return problem(index, "the file is not " + charset + " text (save it as UTF-8)");
  }

  Misconfigured problem(int index, String message) {
    int line = 1 + (int) text.chars().limit(Math.max(0, index)).filter(c -> c == '\n').count();
    return new Misconfigured(YamlFile.line(new Location(name, line), message));
  }
}
