package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Tally.Counts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Totals, and the busiest clients, templates, hosts, credentials, reasons, operations and models.
 */
public final class Summary {
  private record Group(String name, Function<Entry, List<String>> keys, Tally tally) {
    static Group by(String name, Function<Entry, @Nullable String> key) {
      return new Group(name, entry -> Stream.ofNullable(key.apply(entry)).toList(), new Tally());
    }
  }

  private final List<Group> groups =
      List.of(
          Group.by("client", Entry::client),
          Group.by("template", Entry::template),
          Group.by("host", Entry::host),
          Group.by("credential", Entry::credential),
          Group.by("reason", Entry::reason),
          new Group("operation", Entry::operations, new Tally()),
          Group.by("model", Entry::model));
  private final Counts total = new Counts("all");
  private Instant first = Instant.MAX;
  private Instant last = Instant.MIN;

  private Summary() {}

  public static Summary of(AuditInput input) throws Misconfigured {
    Summary summary = new Summary();
    input.forEachRequest(summary::add);
    return summary;
  }

  private void add(Entry entry) {
    total.add(entry);
    first = entry.time().isBefore(first) ? entry.time() : first;
    last = entry.time().isAfter(last) ? entry.time() : last;
    groups.forEach(group -> group.keys.apply(entry).forEach(key -> group.tally.add(key, entry)));
  }

  public void print(Format format, int top, Consumer<String> out) {
    switch (format) {
      case TABLE -> table(top, out);
      case JSON -> out.accept(Format.json(json(top)));
      case CSV -> csv(top, out);
    }
    for (Group group : groups) {
      if (group.tally.undercount() > 0) {
        System.err.printf(
            "postern: more than %s %ss: each may be up to %s requests short; the totals are exact%n",
            Tally.MAX_NAMES, group.name, group.tally.undercount());
      }
    }
  }

  private void table(int top, Consumer<String> out) {
    if (total.requests() == 0) {
      out.accept("No request matches.");
      return;
    }
    out.accept("From " + first + " to " + last);
    section("total", List.of(total), out);
    for (Group group : groups) {
      int size = group.tally.size();
      if (size > 0) {
        section(group.name, group.tally.top(top), out);
      }
      if (size > top) {
        String over = group.tally.undercount() > 0 ? "over " : "";
        out.accept("and " + over + (size - top) + " more (--top)");
      }
    }
  }

  private static void section(String title, List<Counts> rows, Consumer<String> out) {
    int width =
        rows.stream()
            .mapToInt(row -> Printable.of(row.name).length())
            .filter(length -> length <= 60)
            .reduce(28, Math::max);
    String layout = "%-" + width + "s %8s %8s %8s %10s %6s %9s %10s %8s %7s %5s %11s %10s %10s";
    out.accept("");
    out.accept(
        String.format(
                Locale.ROOT,
                layout,
                Stream.concat(Stream.of(title), Counts.COLUMNS.stream()).toArray())
            .toUpperCase(Locale.ROOT));
    for (Counts row : rows) {
      List<Object> cells = new ArrayList<>(List.of(Printable.of(row.name)));
      for (int i = 0; i < row.values.length; i++) {
        cells.add(
            Counts.COLUMNS.get(i).startsWith("bytes") ? Format.size(row.values[i]) : row.values[i]);
      }
      out.accept(String.format(Locale.ROOT, layout, cells.toArray()));
    }
  }

  private JsonNode json(int top) {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    if (total.requests() > 0) {
      json.put("from", first.toString()).put("to", last.toString());
    }
    fill(json.putObject("total"), total);
    for (Group group : groups) {
      ObjectNode part =
          json.putObject(group.name + "s")
              .put("distinct", group.tally.size())
              .put("undercount", group.tally.undercount());
      if (group.tally.undercount() > 0) {
        part.putNull("distinct");
      }
      ArrayNode rows = part.putArray("top");
      group.tally.top(top).forEach(row -> fill(rows.addObject().put("name", row.name), row));
    }
    return json;
  }

  private static void fill(ObjectNode json, Counts row) {
    for (int i = 0; i < row.values.length; i++) {
      json.put(Counts.COLUMNS.get(i), row.values[i]);
    }
  }

  private void csv(int top, Consumer<String> out) {
    out.accept("group,name," + String.join(",", Counts.COLUMNS));
    out.accept(csvRow("total", total));
    groups.forEach(
        group -> group.tally.top(top).forEach(row -> out.accept(csvRow(group.name, row))));
  }

  private static String csvRow(String group, Counts row) {
    return Format.csv(Stream.concat(Stream.of(group, row.name), Arrays.stream(row.values).boxed()));
  }
}
