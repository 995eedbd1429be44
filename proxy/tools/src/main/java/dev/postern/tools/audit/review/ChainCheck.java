package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Completeness.Gap;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts one chain's runs in order, and explains each gap or overlap between runs. */
final class ChainCheck {
  /** The writer signs within 10 seconds; the rest is for a slow disk or a stepped clock. */
  private static final Duration LONGEST_UNSIGNED = Duration.ofMinutes(1);

  private final List<Run> runs;
  private final Verification result;
  private final Map<Source, Run> lastIn = new HashMap<>();
  private final Map<Link, Run> after = new HashMap<>();
  private Run end;
  private @Nullable Link checkpoint;
  private @Nullable Link unsigned;

  ChainCheck(List<Run> unordered, Verification result) {
    this.result = result;
    runs =
        unordered.stream()
            .sorted(
                Comparator.<Run>comparingLong(run -> run.first.seq())
                    .thenComparingLong(run -> -run.last.seq()))
            .toList();
    runs.stream().filter(run -> run.before != null).forEach(run -> after.put(run.before, run));
    end = runs.get(0);
  }

  Link first() {
    return runs.get(0).first;
  }

  Link last() {
    return end.last;
  }

  long signedThrough() {
    return checkpoint == null ? 0 : checkpoint.seq();
  }

  boolean closed() {
    return end.endCause.equals("close");
  }

  void check() throws Misconfigured {
    Link first = first();
    long absent = first.seq() - 1;
    if (absent > 0) {
      String why = " records are not here: rotated away, not given, or removed";
      result.gap(
          Gap.HEAD, absent, first.finding("missing_head", "the chain's first " + absent + why));
    } else if (!first.prev().equals(Link.NOTHING)) {
      result.problem(first, "changed", "a chain's first record cannot have this prev");
    }
    take(end);
    for (Run run : runs.subList(1, runs.size())) {
      if (run.first.seq() <= last().seq()) {
        overlap(run);
      } else if (run.first.seq() > last().seq() + 1) {
        missing(run);
      } else if (!run.first.follows(last())) {
        mismatch(run);
      } else {
        order(run);
      }
      if (run.last.seq() > last().seq()) {
        take(run);
      }
    }
    ending();
  }

  private void take(Run run) {
    end = run;
    lastIn.put(run.first.source(), run);
    if (run.checkpoint != null) {
      checkpoint = run.checkpoint;
      unsigned = run.unsigned;
    } else if (unsigned == null) {
      unsigned = run.unsigned;
    }
  }

  private void overlap(Run run) throws Misconfigured {
    if (!run.first.source().equals(last().source())) {
      // Two copies that agree on their last common record agree on all before it.
      Link shorter = run.last.seq() < last().seq() ? run.last : last();
      Run longer = run.last.seq() < last().seq() ? end : run;
      if (!result.holds(longer, shorter)) {
        result.problem(
            run.first,
            "inserted",
            "records from here to seq "
                + shorter.seq()
                + " differ from those with the same numbers in "
                + last().source().name());
      }
    } else if (run.last.seq() > last().seq()
        && run.first.seq() == last().seq()
        && !run.first.hash().equals(last().hash())) {
      result.problem(
          end.last,
          "inserted",
          "the chain goes on from another record with this number, at " + run.first.place());
    } else {
      result.problem(run.first, "inserted", "the chain already has a record with this number");
    }
  }

  private void missing(Run run) {
    long from = last().seq() + 1;
    long to = run.first.seq() - 1;
    Run next = after.get(last());
    if (next != null && next.first.prev().equals(last().hash())) {
      result.problem(
          next.first.finding("changed", from, "its number now reads " + next.first.seq()));
      return;
    }
    String what = from == to ? "this record is" : "records " + from + " to " + to + " are";
    String after =
        run.first.source().equals(last().source())
            ? ""
            : ", and after " + last().place() + "; was every file given?";
    result.problem(run.first.finding("removed", from, what + " missing before this line" + after));
  }

  /** Either the record changed, or the next one's {@code prev} did. */
  private void mismatch(Run run) {
    Run next = after.get(run.first);
    if ((next != null && next.first.prev().equals(run.mendedHash))
        || (result.keyed() && last().equals(checkpoint))) {
      result.problem(run.first, "changed", "its prev is not the hash of the record before");
    } else {
      result.problem(
          end.last,
          "changed",
          "its hash is not the one that the next record holds, at " + run.first.place());
    }
  }

  private void order(Run run) {
    Run earlier = lastIn.get(run.first.source());
    // Whole files may be joined in any order: `cat audit.jsonl*` puts the newest first.
    if (earlier == null || end.endCause.equals("rotation")) {
      return;
    }
    if (run.first.line() < earlier.last.line()) {
      result.problem(
          run.first,
          "reordered",
          "it stands before seq " + earlier.last.seq() + ", at " + earlier.last.place());
    } else if (!last().source().equals(run.first.source())) {
      result.problem(end.first, "reordered", "it belongs after " + earlier.last.place());
    }
  }

  private void ending() {
    // A bad signature has been reported already, and says more.
    if (result.keyed() && unsigned != null && runs.stream().noneMatch(run -> run.badlySigned)) {
      String records = "records " + unsigned.seq() + " to " + last().seq();
      if (checkpoint == null) {
        result.problem(
            unsigned,
            "unsigned",
            "no good checkpoint signs this chain: they were stripped, or the proxy wrote for under 10 seconds");
      } else if (overdue(unsigned)) {
        result.problem(
            unsigned,
            "unsigned",
            records
                + " span over a minute with no good checkpoint; Postern signs within 10 seconds");
      } else {
        result.doubt(
            unsigned.finding(
                "unsigned_tail",
                records + " follow the last checkpoint, so anyone could have written them"));
      }
    }
    if (!closed()) {
      boolean rotated = end.endCause.equals("rotation");
      result.gap(
          rotated ? Gap.NEXT_FILE : Gap.OPEN_END,
          1,
          end.last.finding(
              "open_end",
              rotated
                  ? "the chain was rotated here, and its next file is not given"
                  : "no clean stop ends the chain: the proxy still runs, or crashed, or the end was cut off"));
    }
  }

  private boolean overdue(Link from) {
    try {
      return Duration.between(Instant.parse(from.time()), Instant.parse(last().time()))
              .compareTo(LONGEST_UNSIGNED)
          > 0;
    } catch (DateTimeException e) {
      return true;
    }
  }
}
