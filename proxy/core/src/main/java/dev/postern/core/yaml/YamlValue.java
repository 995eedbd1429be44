package dev.postern.core.yaml;

import dev.postern.core.refusal.Refused;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A value that may be absent. Each reader gives null (or an empty collection) both when it is
 * absent, which is fine, and when it is bad, which is noted in its {@link YamlFile}. A key with
 * nothing after it is bad. Scalars are read as typed: {@code no} and {@code 010} stay text.
 */
public final class YamlValue {
  /** Such as {@code Cidr::parse}. A refusal's detail becomes the suggested fix. */
  @FunctionalInterface
  public interface Parser<T> {
    T parse(String text) throws Refused;
  }

  private static final Pattern QUANTITY = Pattern.compile("([0-9]{1,18}) ?([A-Za-z]*)");
  private static final Pattern MISTYPED_LIST = Pattern.compile("^-|[, ]-?/");
  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);
  private static final Map<String, Long> BYTES =
      Map.ofEntries(
          Map.entry("", 1L),
          Map.entry("B", 1L),
          Map.entry("KiB", 1L << 10),
          Map.entry("MiB", 1L << 20),
          Map.entry("GiB", 1L << 30),
          Map.entry("kB", 1000L),
          Map.entry("KB", 1000L),
          Map.entry("MB", 1_000_000L),
          Map.entry("GB", 1_000_000_000L));

  private final YamlFile file;
  private final String label;
  private final @Nullable Node node;
  private final Location location;

  YamlValue(YamlFile file, String label, @Nullable Node node, Location location) {
    this.file = file;
    this.label = label;
    this.node = node;
    this.location = location;
  }

  public boolean isPresent() {
    return node != null;
  }

  public boolean isMap() {
    return node instanceof Node.Mapping;
  }

  /** Whether this is a mapping with that key, for choosing which keys to allow. */
  public boolean hasKey(String key) {
    return isMap() && anyMap().has(key);
  }

  public boolean isList() {
    return node instanceof Node.Sequence;
  }

  public boolean isEmptyList() {
    return node instanceof Node.Sequence list && list.items().isEmpty();
  }

  /** Equal for two values that are written alike, but for layout and comments. */
  public String outline() {
    return node == null ? "" : outline(node);
  }

  private static String outline(Node node) {
    if (node instanceof Node.Scalar scalar) {
      return scalar.text().length() + ":" + scalar.text();
    }
    Stream<Node> parts =
        node instanceof Node.Mapping map
            ? IntStream.range(0, map.size())
                .boxed()
                .flatMap(i -> Stream.of(map.key(i), map.value(i)))
            : ((Node.Sequence) node).items().stream();
    return parts.map(YamlValue::outline).collect(Collectors.joining(",", "(", ")"));
  }

  /** The line of its key, or of the list item; for an absent value, that of the mapping. */
  public Location location() {
    return location;
  }

  /** Notes a problem at this value. Write it as {@code what is wrong (likely fix)}. */
  public void problem(String message) {
    file.problem(location, message);
  }

  /** Text that is not empty. */
  public @Nullable String text() {
    if (node instanceof Node.Scalar scalar && !isBlank()) {
      file.countRead(scalar.text());
      return scalar.text();
    }
    mismatch("one value", isMap() ? "quote text that holds braces or a colon" : "remove the list");
    return null;
  }

  public <T> @Nullable T parse(Parser<T> parser) {
    String text = text();
    try {
      return text == null ? null : parser.parse(text);
    } catch (Refused e) {
      problem("\"" + text + "\" is not valid in " + label + " (" + e.detail() + ")");
      return null;
    }
  }

  /** The problem never repeats the text, which may be a secret pasted in the wrong place. */
  public @Nullable String matching(Pattern pattern, String problem) {
    String text = text();
    if (text != null && !pattern.matcher(text).matches()) {
      problem(problem);
      return null;
    }
    return text;
  }

  public @Nullable String oneOf(String... choices) {
    String text = text();
    if (text == null || List.of(choices).contains(text)) {
      return text;
    }
    problem(label + " cannot be \"" + text + "\" (" + Spelling.hint(text, List.of(choices)) + ")");
    return null;
  }

  public @Nullable Boolean bool() {
    String text = text();
    boolean valid =
        text != null && (text.matches("(?i)true|false") || oneOf("true", "false") != null);
    return valid ? Boolean.valueOf(text) : null;
  }

  public @Nullable Integer integer(int min, int max) {
    String wanted =
        min == max ? Integer.toString(min) : "a whole number from " + min + " to " + max;
    Long value = quantity(Map.of("", 1L), min, max, wanted);
    return value == null ? null : Integer.valueOf(value.intValue());
  }

  /** From 1ms to 3650d. */
  public @Nullable Duration duration() {
    Long millis =
        quantity(
            MILLIS,
            1,
            Duration.ofDays(3650).toMillis(),
            "a duration above zero, such as 500ms, 30s, 5m, 2h or 1d");
    return millis == null ? null : Duration.ofMillis(millis);
  }

  /** Bytes: 4096, 64KiB, 1MiB, 2GB. */
  public @Nullable Long size(long min, long max) {
    String range = max == Long.MAX_VALUE ? "at least " + min : "from " + min + " to " + max;
    return quantity(BYTES, min, max, "a size such as 64KiB or 1MiB, " + range + " bytes");
  }

  /** An absolute path; a relative one starts at the YAML file's folder. */
  public @Nullable Path path() {
    String text = text();
    if (text != null && text.startsWith("~/")) {
      problem(label + " starts with ~, which only a shell expands (write the whole path)");
      return null;
    }
    try {
      return text == null ? null : file.resolve(text);
    } catch (InvalidPathException e) {
      problem(label + " is not a valid path (" + e.getReason() + ")");
      return null;
    }
  }

  /** The items. One value without brackets is a list of one. */
  public List<YamlValue> list() {
    if (isList()) {
      return items().stream().filter(YamlValue::checkItem).toList();
    }
    if (node == null || isBlank()) {
      mismatch("a list", "add its items");
      return List.of();
    }
    return checkItem() ? List.of(this) : List.of();
  }

  /** The items of a list in which any text is in order, such as a program's options. */
  public List<YamlValue> items() {
    return node instanceof Node.Sequence list
        ? list.items().stream()
            .map(item -> new YamlValue(file, label, item, file.locate(item)))
            .toList()
        : List.of();
  }

  /** YAML reads "-a.test" and "/a, /b" as one value each, which in a deny rule matches nothing. */
  private boolean checkItem() {
    if (node instanceof Node.Scalar scalar
        && scalar.plain()
        && MISTYPED_LIST.matcher(scalar.text()).find()) {
      problem(
          "YAML reads \""
              + scalar.text()
              + "\" as one item of "
              + label
              + " (write [a, b], or \"- \" with its space before each item; quote it if it is one)");
      return false;
    }
    return true;
  }

  /** The items that parse. */
  public <T> List<T> listOf(Parser<T> parser) {
    List<T> values = new ArrayList<>();
    for (YamlValue item : list()) {
      T value = item.parse(parser);
      if (value != null) {
        values.add(value);
      }
    }
    return List.copyOf(values);
  }

  /** As {@link #listOf}, where an empty list would be a mistake. */
  public <T> List<T> someOf(Parser<T> parser) {
    if (isEmptyList()) {
      problem(label + " is empty (list at least one)");
    }
    return listOf(parser);
  }

  /** A mapping that may have only these keys. */
  public YamlMap map(String... keys) {
    return map(List.of(keys));
  }

  public YamlMap map(Collection<String> keys) {
    YamlMap map = anyMap();
    map.allowOnly(keys);
    return map;
  }

  /** A mapping whose keys are the writer's own, in the order written. */
  public Map<String, YamlValue> entries() {
    return anyMap().entries();
  }

  private YamlMap anyMap() {
    if (node instanceof Node.Mapping mapping) {
      return new YamlMap(file, this, mapping);
    }
    mismatch("keys and values", "write \"key: value\", with a space after the colon");
    return new YamlMap(file, this, null);
  }

  private @Nullable Long quantity(Map<String, Long> units, long min, long max, String wanted) {
    String text = text();
    if (text == null) {
      return null;
    }
    Matcher matcher = QUANTITY.matcher(text);
    Long unit = matcher.matches() ? units.get(matcher.group(2)) : null;
    if (unit != null) {
      long count = Long.parseLong(matcher.group(1));
      if (count <= max / unit && count * unit >= min) {
        return count * unit;
      }
    }
    problem(label + " cannot be \"" + text + "\" (write " + wanted + ")");
    return null;
  }

  private boolean isBlank() {
    return node instanceof Node.Scalar scalar && scalar.blank();
  }

  private void mismatch(String wanted, String mend) {
    if (isBlank()) {
      problem(label + " has no value (give it one or remove it; quote text that starts with #)");
    } else if (node != null) {
      problem(label + " must hold " + wanted + " (" + mend + ")");
    }
  }
}
