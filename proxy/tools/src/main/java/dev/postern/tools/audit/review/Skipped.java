package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import java.util.List;
import java.util.Optional;

/** Counts the lines that were no records, so that none is dropped in silence. */
final class Skipped {
  private long count;
  private String first = "";

  void add(String place) {
    if (count++ == 0) {
      first = place;
    }
  }

  long count() {
    return count;
  }

  Optional<String> sentence() {
    String lines =
        count == 1
            ? " line that is not an audit record, at "
            : " lines that are not audit records, the first at ";
    return count == 0 ? Optional.empty() : Optional.of("skipped " + count + lines + first);
  }

  void report() {
    sentence().ifPresent(text -> System.err.println("postern: " + text));
  }

  Misconfigured nothingIn(List<Source> sources) {
    String names = sources.size() == 1 ? sources.get(0).name() : sources.size() + " inputs";
    return new Misconfigured(
        names
            + ": no audit records"
            + (count == 0 ? "" : " in " + count + (count == 1 ? " line" : " lines"))
            + "; expected Postern's log, one JSON object a line (`jq -c` joins indented JSON)");
  }
}
