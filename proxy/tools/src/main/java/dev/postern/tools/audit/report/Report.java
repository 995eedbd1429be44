package dev.postern.tools.audit.report;

import dev.postern.tools.audit.report.Table.Ranking;
import dev.postern.tools.audit.review.Entry;
import java.util.List;
import java.util.Map;

/** Sorts requests into the report's tables. Memory does not grow with the log. */
public final class Report {
  private final Totals totals = new Totals();
  private final Timeline timeline = new Timeline();
  private final Table denials = new Table(Ranking.BUSIEST);
  private final Table credentials = new Table(Ranking.BUSIEST);
  private final Table hosts = new Table(Ranking.RAREST);
  private final Table uploads = new Table(Ranking.LARGEST);
  private final Table echoes = new Table(Ranking.BUSIEST);
  private final Table foreign = new Table(Ranking.BUSIEST);

  public void add(Entry entry) {
    Target target = Target.of(entry);
    String site = target.site();
    String client = Text.of(entry.client());
    String decision = Text.of(entry.decision());
    totals.add(entry);
    timeline.add(entry.time(), decision);

    if (decision.equals("deny") || decision.equals("would_deny")) {
      var key =
          Map.of(
              "decision", decision,
              "reason", Text.of(entry.reason()),
              "policy", Text.of(entry.policy()),
              "rule", Text.of(entry.rule()),
              "site", site);
      denials.add(key, entry, target, client);
    }
    if (!decision.equals("deny") && entry.host() != null) {
      hosts.add(Map.of("site", site), entry, target, client);
    }
    var use = Map.of("credential", Text.of(entry.credential()), "client", client, "site", site);
    if (entry.credential() != null) {
      credentials.add(use, entry, target, client);
    }
    if (entry.scrubbed() > 0) {
      echoes.add(use, entry, target, client);
    }
    if (entry.bytesUp() > 0) {
      String status = entry.status() == null ? "" : "status " + entry.status();
      var key =
          Map.of("id", Text.of(entry.id()), "site", site, "decision", decision, "status", status);
      uploads.add(key, entry, target, client);
    }
    if (!entry.foreign().isEmpty()) {
      var key =
          Map.of(
              "places",
              Text.of(String.join(", ", entry.foreign())),
              "action",
              Text.of(entry.foreignAction()),
              "client",
              client,
              "site",
              site);
      foreign.add(key, entry, target, client);
    }
  }

  public long requests() {
    return totals.requests();
  }

  /** The whole page. The notes, at its top, tell its reader what the input lacked. */
  public String html(List<String> notes) {
    Map<String, Object> headline = totals.json();
    headline.put("decisions", timeline.decisions());
    var tables =
        Map.of(
            "denials", denials.json(Report::withRemedy),
            "credentials", credentials.json(Row::json),
            "hosts", hosts.json(Row::json),
            "uploads", uploads.json(Row::json),
            "echoes", echoes.json(Row::json),
            "foreign", foreign.json(Row::json));
    return Page.of(
        Map.of(
            "notes",
            notes.stream().map(Text::of).toList(),
            "totals",
            headline,
            "traffic",
            timeline.json(),
            "tables",
            tables));
  }

  private static Map<String, Object> withRemedy(Row row) {
    Map<String, Object> json = row.json();
    json.put("remedy", Remedy.of(row));
    return json;
  }
}
