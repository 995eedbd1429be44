package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Completeness.Gap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads one input into runs, checks its signatures, and accounts for each line that is no record.
 */
final class Scan {
  /** Cheaper than parsing every request. Quotes in strings are escaped, so none can hold these. */
  private static final Pattern ID = Pattern.compile(",\"id\":\"([^\"]{0,64})\"");

  private static final Pattern DURATION = Pattern.compile(",\"duration_ms\":(\\d{1,18})");

  private record Cut(long line, String chain, long seq, boolean couldBeTorn) {}

  private final Map<String, Run> current = new HashMap<>();
  private final Map<String, Cut> cuts = new HashMap<>();
  private final StringBuilder between = new StringBuilder();
  private final Source source;
  private final PublicKeys keys;
  private final Verification result;

  /** Lines since the last record, which the next record's hash may show to be harmless. */
  private final List<Long> otherLines = new ArrayList<>();

  private long lastRecordLine;

  Scan(Source source, PublicKeys keys, Verification result) {
    this.source = source;
    this.keys = keys;
    this.result = result;
  }

  void read(Progress progress) throws Misconfigured {
    try (Lines lines = new Lines(source, result.sources)) {
      String last = "";
      for (String text = lines.next(); text != null; text = lines.next()) {
        progress.line(source);
        last = text;
        Link link = Link.parse(source, lines.number(), text);
        if (link != null) {
          record(link, text);
        } else {
          other(text, lines);
        }
      }
      if (!last.isEmpty()
          && last.length() < Lines.RECORD_START.length() + 32
          && (Lines.RECORD_START.startsWith(last) || last.startsWith(Lines.RECORD_START))) {
        cuts.put("", new Cut(lines.number(), "", 0, true));
        otherLines.remove(Long.valueOf(lines.number()));
      }
    } catch (IOException e) {
      throw source.unreadable(e);
    }
    countOtherLines();
    for (Cut cut : cuts.values()) {
      if (cut.couldBeTorn) {
        result.notes.add(as(cut, "torn", "the last line was cut short, as a crash leaves it"));
      } else {
        damaged(cut);
      }
    }
  }

  private void record(Link link, String text) throws Misconfigured {
    Logged logged =
        link.event().equals("recovered") || link.event().equals("checkpoint")
            ? Logged.parse(text)
            : null;
    Run run = current.get(link.chain());
    if (logged != null && link.event().equals("recovered")) {
      recovered(link, logged.json(), run != null);
    }
    account(link, text, logged);
    Cut cut = cuts.remove(link.chain());
    if (cut != null) {
      damaged(cut);
    }
    between.setLength(0);
    lastRecordLine = link.line();
    countOtherLines();
    if (run == null || !link.follows(run.last)) {
      run = new Run(link, text, run == null ? null : run.last);
      current.put(link.chain(), run);
      result.add(run);
    }
    boolean checkpoint = link.event().equals("checkpoint");
    String fault = checkpoint && !keys.isEmpty() ? keys.fault(text) : null;
    if (fault != null) {
      result.problem(link, "bad_signature", fault);
      run.badlySigned = true;
    }
    if (checkpoint && fault == null) {
      run.addCheckpoint(link, logged == null ? "" : logged.json().path("cause").asText());
    } else {
      run.add(link);
    }
  }

  /** Notes what this record says of other records: that one must follow, or that some are lost. */
  private void account(Link link, String text, @Nullable Logged logged) {
    if (logged != null && logged.lostRecords() > 0 && !isCopy(link)) {
      result.gap(
          Gap.LOST,
          logged.lostRecords(),
          link.finding(
              "lost_records",
              "before this start, the proxy could not write "
                  + logged.lostRecords()
                  + " of its records"));
    }
    boolean start = link.event().equals("start");
    Matcher id = ID.matcher(text);
    if (!(start || link.event().equals("request")) || !id.find()) {
      return;
    }
    if (!start) {
      Matcher duration = DURATION.matcher(text);
      result.requests.ended(
          id.group(1),
          duration.find() ? Long.parseLong(duration.group(1)) : 0,
          text.contains(",\"interrupted\":true"));
    } else if (!isCopy(link)) {
      result.requests.started(id.group(1), link);
    }
  }

  private boolean isCopy(Link link) {
    return result.runsOf(link.chain()).stream().anyMatch(run -> run.covers(link.seq()));
  }

  private void recovered(Link link, JsonNode json, boolean midFile) {
    if (json.has("lost_chain")) {
      result.lost(link, json.path("lost_chain").asText(), json.path("lost_seq").asLong());
    }
    if (!json.has("torn_bytes")) {
      result.note(
          link, "restart", "the proxy started after a crash, or with a damaged log or state");
    } else if (Link.sha256(between.toString()).equals(json.path("torn_sha256").asText())) {
      cuts.values().removeIf(cut -> cut.line > lastRecordLine);
      otherLines.clear();
      result.note(
          link,
          "torn",
          "a crash tore the line before this one, and the restart vouches for its bytes");
    } else if (midFile || !between.isEmpty()) {
      result.problem(
          link, "changed", "the torn line that this record vouches for was changed or removed");
    }
  }

  private void other(String text, Lines lines) {
    if (between.length() <= Lines.MAX_LENGTH) {
      between.append(lines.raw()).append('\n');
    }
    Matcher head = Link.CHAIN.matcher(text);
    Logged lookalike = Logged.parse(text);
    if (lookalike != null) {
      // The other commands would show this line, so it may not pass as noise.
      result.problem(
          new Finding(
              "changed",
              source,
              lines.number(),
              lookalike.chain().matches("\\w{32}") ? lookalike.chain() : "",
              lookalike.seq(),
              "this record is not in the form that Postern writes: it was edited, inserted, or reformatted by a tool"));
    } else if (head.lookingAt()) {
      long seq = head.group(2) == null ? 0 : Long.parseLong(head.group(2));
      Run run = current.get(head.group(1));
      boolean next = run == null || seq == 0 || seq == run.last.seq() + 1;
      Cut cut = new Cut(lines.number(), head.group(1), seq, next && !Link.END.matcher(text).find());
      cuts.merge(
          cut.chain, cut, (first, unused) -> new Cut(first.line, first.chain, first.seq, false));
    } else if (!text.isEmpty()) {
      otherLines.add(lines.number());
      if (otherLines.size() > 1000) {
        countOtherLines();
      }
    }
  }

  private void countOtherLines() {
    for (long line : otherLines) {
      result.skipped.add(source.name() + ":" + line);
    }
    otherLines.clear();
  }

  private void damaged(Cut cut) {
    result.problem(as(cut, "changed", "this record is damaged, and no crash explains it"));
  }

  private Finding as(Cut cut, String kind, String message) {
    return new Finding(kind, source, cut.line, cut.chain, cut.seq, message);
  }
}
