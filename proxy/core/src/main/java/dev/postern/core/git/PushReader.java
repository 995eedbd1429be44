package dev.postern.core.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the commands at the head of a push (gitprotocol-pack), and refuses unknown syntax. */
public final class PushReader {
  /** About 2,000 refs. */
  public static final int MAX_BYTES = 256 * 1024;

  /** Bounds refs that need escaping, which cost about twenty times as much to match. */
  private static final int MAX_ESCAPED_BYTES = 32 * 1024;

  private static final int LENGTH_DIGITS = 4;
  private static final String ID = "(?:[0-9a-f]{40}|[0-9a-f]{64})";
  private static final Pattern SHALLOW = Pattern.compile("shallow " + ID + "\n?");
  private static final Pattern COMMAND =
      Pattern.compile(
          "("
              + ID
              + ") ("
              + ID
              + ") ([^\\x00-\\x20\\x7f~^:?*\\[\\\\]{1,1024})(?:\\x00([ -~]*))?\n?");
  private static final Pattern ODD_REF = Pattern.compile("\\.\\.|//|/\\.|@\\{|[/.]\\z");

  private final List<Push.Command> commands = new ArrayList<>();
  private final Set<String> capabilities = new HashSet<>();
  private int offset;
  private int escapedBytes;

  /** Takes the whole body so far. Returns null until all the commands have arrived. */
  public @Nullable Push read(ByteBuffer body) throws Refused {
    while (body.remaining() >= offset + LENGTH_DIGITS) {
      String digits = text(body, offset, LENGTH_DIGITS);
      if (!digits.chars().allMatch(HexFormat::isHexDigit)) {
        throw unreadable("it is not in git's protocol");
      }
      int length = HexFormat.fromHexDigits(digits);
      if (length == 0) {
        // Set.copyOf takes quadratic time over names whose hashes lie close together.
        return new Push(List.copyOf(commands), Collections.unmodifiableSet(capabilities));
      }
      if (length <= LENGTH_DIGITS) {
        throw unreadable("it is not in git's protocol");
      }
      if (offset + length + LENGTH_DIGITS > MAX_BYTES) {
        throw unreadable("it names too many refs at once");
      }
      if (body.remaining() < offset + length) {
        break;
      }
      take(text(body, offset + LENGTH_DIGITS, length - LENGTH_DIGITS));
      offset += length;
    }
    return null;
  }

  public static Refused unreadable(String why) {
    return new Refused(
        Reason.GIT_REF_NOT_ALLOWED, "The refs of this push cannot be checked: " + why + ".");
  }

  private void take(String line) throws Refused {
    if (SHALLOW.matcher(line).matches()) {
      return;
    }
    if (line.startsWith("push-cert")) {
      throw unreadable("it is signed; push with --no-signed");
    }
    Matcher command = COMMAND.matcher(line);
    if (!command.matches() || ODD_REF.matcher(command.group(3)).find()) {
      throw unreadable("a command or a ref's name is malformed");
    }
    if (command.group(3).chars().anyMatch(Push.Command::needsEscape)) {
      escapedBytes += command.group(3).length();
      if (escapedBytes > MAX_ESCAPED_BYTES) {
        throw unreadable("it names too many refs with unusual characters at once");
      }
    }
    commands.add(new Push.Command(command.group(1), command.group(2), command.group(3)));
    if (command.group(4) != null) {
      capabilities.addAll(List.of(command.group(4).split(" ", -1)));
    }
  }

  private static String text(ByteBuffer body, int from, int length) {
    byte[] bytes = new byte[length];
    body.get(body.position() + from, bytes);
    return new String(bytes, ISO_8859_1);
  }
}
