package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How results are printed. */
public enum Format {
  TABLE,
  JSON,
  CSV;

  /** Where a cell begins with a formula. In many locales a spreadsheet also splits at `;`. */
  private static final Pattern FORMULA = Pattern.compile("(^|;)(?=[ \"]*+[=+@-])");

  static String csv(Stream<? extends @Nullable Object> cells) {
    return cells
        .map(cell -> cell == null ? "" : csvCell(cell.toString()))
        .collect(Collectors.joining(","));
  }

  private static String csvCell(String text) {
    String safe = FORMULA.matcher(Printable.of(text)).replaceAll("$1'");
    return safe.contains(",") || safe.contains("\"") || safe.contains(";")
        ? '"' + safe.replace("\"", "\"\"") + '"'
        : safe;
  }

  /** One line. Printable's escapes are JSON's too. */
  static String json(JsonNode json) {
    return Printable.of(json.toString());
  }

  static String size(long bytes) {
    int unit = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return unit == 0
        ? bytes + "B"
        : String.format(
            Locale.ROOT, "%.1f%ciB", bytes / (double) (1L << (10 * unit)), " KMGTPE".charAt(unit));
  }
}
