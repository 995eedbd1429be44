package dev.postern.tools.audit.report;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.audit.review.PublicKeys;
import dev.postern.tools.audit.review.Verification;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** What the page needs of a log: its records, whether it verifies, and what it lacks. */
public final class Report {
  private static final long MAX_BYTES = 200_000L * RecordQueue.MIN_RECORD_BYTES;
  private static final List<String> CHAIN_FIELDS = List.of("v", "chain", "prev", "policy_hash");

  /** They are kept apart, so that a flood of either kind leaves half the page to the other. */
  private final RecordQueue routine = new RecordQueue("plainly allowed requests");

  private final RecordQueue notable = new RecordQueue("denials, errors and other notable records");
  private final DraftRules drafts = new DraftRules();
  private final List<String> notes;
  private final Verification.Outcome integrity;
  private long requests;
  private long outages;
  private long refusedInOutages;

  /** {@code scope} tells the reader how the requests were chosen. */
  public Report(AuditInput given, PublicKeys keys, List<String> scope) throws Misconfigured {
    AuditInput input = given.rereadable();
    notes = new ArrayList<>(scope);
    notes.addAll(input.forEachRequestAndChange(this::add, this::countOutage));
    if (outages > 0) {
      notes.add(
          String.format(
              Locale.ROOT,
              "Outages of the log: %,d. Requests that were refused in them, and have no record: %,d.",
              outages,
              refusedInOutages));
    }
    Stream.of(routine, notable).forEach(queue -> queue.omission().ifPresent(notes::add));
    integrity = Verification.outcome(input, keys);
  }

  public String summary() {
    return "requests: " + requests + "; verify: " + integrity.verdict();
  }

  public void writeTo(OutputStream out) throws IOException {
    Page.writeReport(
        Map.of("notes", notes, "integrity", integrity, "drafts", drafts.byRequest()),
        Stream.of(routine, notable).flatMap(queue -> queue.finish().stream()).toList(),
        out);
  }

  private void add(Entry entry, ObjectNode record) {
    requests += entry.decision().isEmpty() ? 0 : 1;
    drafts.add(entry);
    boolean isRoutine =
        entry.decision().equals("allow")
            && Stream.of("grant", "approval", "foreign").noneMatch(record::has)
            && entry.scrubbed() == 0;
    (isRoutine ? routine : notable)
        .add(
            entry.time(),
            record.put("time", entry.time().toString()).without(CHAIN_FIELDS).toString());
    while (routine.weight() + notable.weight() > MAX_BYTES) {
      (routine.weight() > notable.weight() ? routine : notable).dropOldestPart();
    }
  }

  private void countOutage(JsonNode outage) {
    outages++;
    // A forged count must not cancel the others.
    refusedInOutages += Math.max(0, Math.min(outage.path("refused").asLong(), Integer.MAX_VALUE));
  }
}
