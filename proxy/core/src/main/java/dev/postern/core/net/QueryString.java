package dev.postern.core.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Reads and edits the query of a target, and leaves every other byte of it as it was. */
public final class QueryString {
  private static final HexFormat HEX = HexFormat.of().withUpperCase();
  private static final Pattern METHOD_FIELD =
      Pattern.compile("(?s)[\\s\\[\\]]*+[_.]method(?:[\\[\\]\\x00].*)?");

  /**
   * A parameter, decoded.
   *
   * @param certain whether every server reads it so, and it can be removed with nothing else
   */
  public record Parameter(String name, String value, boolean certain) {}

  private QueryString() {}

  /** Drops each certain parameter whose decoded name and value are {@code unwanted}. */
  public static String without(String target, BiPredicate<String, String> unwanted) {
    int mark = target.indexOf('?');
    if (mark < 0) {
      return target;
    }
    StringJoiner kept = new StringJoiner("&", target.substring(0, mark + 1), "");
    kept.setEmptyValue(target.substring(0, mark));
    for (String parameter : target.substring(mark + 1).split("&", -1)) {
      if (read(parameter).stream()
          .noneMatch(one -> one.certain() && unwanted.test(one.name(), one.value()))) {
        kept.add(parameter);
      }
    }
    return kept.toString();
  }

  public static String append(String target, String name, byte[] value) {
    String separator = target.indexOf('?') < 0 ? "?" : target.endsWith("?") ? "" : "&";
    return target + separator + encode(name.getBytes(UTF_8)) + "=" + encode(value);
  }

  public static String encode(byte[] value) {
    StringBuilder text = new StringBuilder();
    for (byte b : value) {
      if (b > 0 && (Character.isLetterOrDigit(b) || "-._~".indexOf(b) >= 0)) {
        text.append((char) b);
      } else {
        text.append('%').append(HEX.toHexDigits(b));
      }
    }
    return text.toString();
  }

  /** The decoded values of the parameters with a {@code wanted} name. */
  public static List<String> values(String target, Predicate<String> wanted) {
    return target.indexOf('?') < 0
        ? List.of()
        : parameters(target).stream()
            .filter(one -> wanted.test(one.name()))
            .map(Parameter::value)
            .toList();
  }

  /**
   * Whether some framework takes this decoded name for {@code _method}. PHP reads a dot as an
   * underscore and stops at a NUL, and Rack drops brackets.
   */
  public static boolean namesMethod(String name) {
    return name.contains("method") && METHOD_FIELD.matcher(name).matches();
  }

  /** One char for each byte. A percent sign that starts no escape stays, as it does in PHP. */
  public static String decodeLeniently(String text) {
    return PathText.decode(text.replace('+', ' '), 1);
  }

  /** Every parameter that some server would see. */
  public static List<Parameter> parameters(String target) {
    int mark = target.indexOf('?');
    if (mark < 0) {
      return List.of();
    }
    List<Parameter> all = new ArrayList<>();
    for (var parts = new StringTokenizer(target.substring(mark + 1), "&");
        parts.hasMoreTokens(); ) {
      all.addAll(read(parts.nextToken()));
    }
    return all;
  }

  /** Some servers split at semicolons too, and read {@code key[]} as {@code key}. */
  private static List<Parameter> read(String parameter) {
    List<Parameter> readings = new ArrayList<>(1);
    boolean alone = parameter.indexOf(';') < 0;
    for (var parts = new StringTokenizer(parameter, ";"); parts.hasMoreTokens(); ) {
      String part = parts.nextToken();
      int equals = part.indexOf('=');
      String name = decode(equals < 0 ? part : part.substring(0, equals));
      String value = equals < 0 ? "" : decode(part.substring(equals + 1));
      readings.add(new Parameter(name, value, alone));
      int bracket = name.indexOf('[');
      if (bracket > 0) {
        readings.add(new Parameter(name.substring(0, bracket), value, false));
      }
    }
    return readings;
  }

  private static String decode(String name) {
    // The decoder would throw at a stray percent sign, and a query can hold thousands.
    for (int i = name.indexOf('%'); i >= 0; i = name.indexOf('%', i + 1)) {
      if (Digits.hex(name, i + 1, i + 3) < 0) {
        return name;
      }
    }
    return URLDecoder.decode(name, UTF_8).strip();
  }
}
