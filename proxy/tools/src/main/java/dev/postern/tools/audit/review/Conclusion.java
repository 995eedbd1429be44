package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A verification's result, for a person or a script. Only the earliest findings are listed. */
record Conclusion(Verification result) {
  private static final int PROBLEMS_FOR_A_PERSON = 10;

  private String verdict() {
    if (result.broken()) {
      return "broken";
    }
    return result.completeness.lacksRecords() ? "incomplete" : integrity();
  }

  private String integrity() {
    if (!result.keyed()) {
      return "consistent";
    }
    return result.chains().stream().allMatch(chain -> chain.signedThrough() == chain.last().seq())
        ? "sound"
        : "partly_signed";
  }

  private String limits() {
    return (result.keyed()
            ? ""
            : "No --key was given, so only the hashes were checked, and anyone can recompute those. ")
        + "A chain cannot show that its end was cut off, that a whole chain was removed, that unsigned records are true, or what someone with the signing key did.";
  }

  Verification.Outcome outcome() {
    List<String> problems = new ArrayList<>();
    list(result.problems, PROBLEMS_FOR_A_PERSON, line -> problems.add(line.strip()));
    return new Verification.Outcome(verdict(), headline(), problems, limits());
  }

  void print(boolean json, Consumer<String> out) {
    if (json) {
      out.accept(Format.json(json()));
      return;
    }
    out.accept(headline());
    list(result.problems, PROBLEMS_FOR_A_PERSON, out);
    out.accept("");
    for (ChainCheck chain : result.chains()) {
      Link first = chain.first();
      Link last = chain.last();
      long signed = result.keyed() ? chain.signedThrough() : 0;
      String span =
          "chain %s: seq %s to %s, %s to %s"
              .formatted(first.chain(), first.seq(), last.seq(), first.time(), last.time());
      String checkpoint = signed > 0 ? ", last good checkpoint " + signed : "";
      out.accept(Printable.of(span + checkpoint + (chain.closed() ? ", closed" : "")));
    }
    list(result.notes, Integer.MAX_VALUE, out);
    out.accept("");
    out.accept(limits());
  }

  /** Many people read only this line, so it never calls a partial log sound. */
  private String headline() {
    Completeness completeness = result.completeness;
    if (result.broken()) {
      return "BROKEN: "
          + result.problems.count
          + (result.problems.count == 1 ? " problem" : " problems, the earliest first")
          + (completeness.isComplete() ? "" : ". " + completeness.sentence());
    }
    String integrity =
        switch (integrity()) {
          case "consistent" -> "Consistent: the hashes agree. Signatures were not checked.";
          case "sound" ->
              completeness.isComplete()
                  ? "Sound: every record here is chained and signed."
                  : "What is here is chained and signed.";
          default -> "Partly signed: the hashes agree, but the newest records have no signature.";
        };
    return completeness.isComplete() ? integrity : completeness.sentence() + " " + integrity;
  }

  private static void list(Verification.Findings findings, int most, Consumer<String> out) {
    List<Finding> shown = findings.earliest().stream().limit(most).toList();
    shown.forEach(finding -> out.accept("  " + finding.text()));
    if (findings.count > shown.size()) {
      out.accept("  and " + (findings.count - shown.size()) + " more");
    }
  }

  private JsonNode json() {
    ObjectNode json =
        JsonNodeFactory.instance
            .objectNode()
            .put("verdict", verdict())
            .put("signatures_checked", result.keyed())
            .put("problem_count", result.problems.count)
            .put("note_count", result.notes.count)
            .put("skipped_lines", result.skipped.count());
    ArrayNode problemList = json.putArray("problems");
    result.problems.earliest().forEach(finding -> finding.addTo(problemList));
    ArrayNode noteList = json.putArray("notes");
    result.notes.earliest().forEach(finding -> finding.addTo(noteList));
    ArrayNode chains = json.putArray("chains");
    for (ChainCheck chain : result.chains()) {
      chains
          .addObject()
          .put("chain", chain.first().chain())
          .put("first_seq", chain.first().seq())
          .put("last_seq", chain.last().seq())
          .put("last_hash", chain.last().hash())
          .put("signed_through", result.keyed() ? chain.signedThrough() : 0)
          .put("closed", chain.closed());
    }
    result.completeness.addTo(json);
    return json.put("limits", limits());
  }
}
