package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Completeness.Gap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Checks the chains in a set of logs. Memory grows with files and faults, not with records. */
public final class Verification {
  private static final int MAX_RUNS = 50_000;
  private static final int MAX_FINDINGS = 100;

  /** The result in short, with the earliest problems and what no chain can show. */
  public record Outcome(String verdict, String headline, List<String> problems, String limits) {}

  private record Lost(Link at, String chain, long seq) {}

  final List<Source> sources;
  final Skipped skipped = new Skipped();
  final Completeness completeness = new Completeness();
  final OpenRequests<Link> requests = new OpenRequests<>(this::unfinished);
  private final Map<String, List<Run>> runs = new HashMap<>();
  private final Map<Source, String> firstTimes = new HashMap<>();
  private final Map<String, ChainCheck> chains = new HashMap<>();
  private final List<Lost> losses = new ArrayList<>();
  private final Comparator<Finding> inLogOrder =
      Comparator.<Finding, String>comparing(
              finding -> firstTimes.getOrDefault(finding.source(), ""))
          .thenComparing(finding -> finding.source().path())
          .thenComparingLong(Finding::line);
  final Findings problems = new Findings();
  final Findings notes = new Findings();
  private final boolean keyed;
  private final boolean strict;

  private int runCount;

  private Verification(List<Source> sources, boolean keyed, boolean strict) {
    this.sources = sources;
    this.keyed = keyed;
    this.strict = strict;
  }

  /** With {@code strict}, whatever is missing or unsigned is a problem. */
  public static Verification of(AuditInput input, PublicKeys keys, boolean strict)
      throws Misconfigured {
    List<Source> sources = input.sources();
    Verification result = new Verification(sources, !keys.isEmpty(), strict);
    try (Progress progress = new Progress(true)) {
      for (Source source : sources) {
        new Scan(source, keys, result).read(progress);
      }
    }
    if (result.runCount == 0 && !result.broken()) {
      throw result.skipped.nothingIn(sources);
    }
    result.checkChains();
    return result;
  }

  /** A log that was filtered or sorted is still worth a report, which says that it is unchecked. */
  public static Outcome outcome(AuditInput input, PublicKeys keys) {
    try {
      return new Conclusion(of(input, keys, false)).outcome();
    } catch (Misconfigured e) {
      return new Outcome("unverified", "NOT VERIFIED: " + e.getMessage(), List.of(), "");
    }
  }

  private void checkChains() throws Misconfigured {
    for (Map.Entry<String, List<Run>> chain : runs.entrySet()) {
      ChainCheck check = new ChainCheck(chain.getValue(), this);
      check.check();
      chains.put(chain.getKey(), check);
    }
    for (Link first : chains().stream().skip(1).map(ChainCheck::first).toList()) {
      note(
          first,
          "new_chain",
          "chain " + first.chain() + " begins: another proxy, or one that lost its place");
    }
    requests.flush();
    Set<String> absent = new HashSet<>();
    for (Lost lost : losses) {
      ChainCheck chain = chains.get(lost.chain);
      if (chain == null && absent.add(lost.chain)) {
        gap(
            Gap.CHAIN,
            Math.max(1, lost.seq),
            lost.at.finding(
                "missing_chain", "chain " + lost.chain + " came before this one, and is not here"));
      } else if (chain != null && chain.last().seq() < lost.seq) {
        Link last = chain.last();
        String reached = "had reached seq " + lost.seq + " according to " + lost.at.place();
        problem(
            last.finding(
                "removed", last.seq() + 1, "the chain ends with this line, but " + reached));
      }
    }
  }

  private void unfinished(Link start) {
    ChainCheck chain = chains.get(start.chain());
    gap(
        chain != null && chain.closed() ? Gap.UNFINISHED : Gap.OPEN_REQUEST,
        1,
        start.finding("unfinished", "this request started, and no record here ends it"));
  }

  /** The chain's runs so far, which an overlapping input repeats. */
  List<Run> runsOf(String chain) {
    return runs.getOrDefault(chain, List.of());
  }

  void add(Run run) throws Misconfigured {
    if (++runCount > MAX_RUNS) {
      throw new Misconfigured(
          run.first.place()
              + ": the logs are in over "
              + MAX_RUNS
              + " pieces by here: filtered, sorted or rewritten; verify whole files, or fewer at once");
    }
    firstTimes.putIfAbsent(run.first.source(), run.first.time());
    runs.computeIfAbsent(run.first.chain(), chain -> new ArrayList<>()).add(run);
  }

  void lost(Link at, String chain, long seq) {
    if (losses.size() < MAX_RUNS) {
      losses.add(new Lost(at, chain.substring(0, Math.min(32, chain.length())), seq));
    }
  }

  void problem(Finding finding) {
    problems.add(finding);
  }

  void problem(Link at, String kind, String message) {
    problems.add(at.finding(kind, message));
  }

  void note(Link at, String kind, String message) {
    notes.add(at.finding(kind, message));
  }

  void gap(Gap gap, long count, Finding finding) {
    completeness.add(gap, count);
    doubt(finding);
  }

  /** Something that ordinary running leaves, and that tampering could hide behind. */
  void doubt(Finding finding) {
    (strict ? problems : notes).add(finding);
  }

  /** Counts every finding, and keeps the earliest few. */
  final class Findings {
    private final List<Finding> kept = new ArrayList<>();
    long count;

    void add(Finding finding) {
      kept.add(finding);
      if (++count % MAX_FINDINGS == 0) {
        earliest();
      }
    }

    List<Finding> earliest() {
      kept.sort(inLogOrder);
      kept.subList(Math.min(MAX_FINDINGS, kept.size()), kept.size()).clear();
      return kept;
    }
  }

  /**
   * Whether a run has this very record. Only a run's ends are in memory, so this may read its file
   * again.
   */
  boolean holds(Run run, Link wanted) throws Misconfigured {
    Source source = run.first.source();
    if (wanted.seq() == run.last.seq() || wanted.seq() == run.first.seq()) {
      return wanted.hash().equals((wanted.seq() == run.last.seq() ? run.last : run.first).hash());
    }
    if (!source.canBeReadTwice()) {
      throw new Misconfigured(
          source.name()
              + " overlaps "
              + wanted.source().name()
              + "; save it to a file, so that the two can be compared");
    }
    try (Lines lines = new Lines(source, sources)) {
      for (String text = lines.next();
          text != null && lines.number() <= run.last.line();
          text = lines.next()) {
        if (lines.number() >= run.first.line() && Link.sha256(text).equals(wanted.hash())) {
          return true;
        }
      }
      return false;
    } catch (IOException e) {
      throw source.unreadable(e);
    }
  }

  public boolean broken() {
    return problems.count > 0;
  }

  boolean keyed() {
    return keyed;
  }

  List<ChainCheck> chains() {
    return chains.values().stream()
        .sorted(Comparator.comparing(chain -> chain.first().time() + chain.first().chain()))
        .toList();
  }

  public void print(boolean json, Consumer<String> out) {
    skipped.report();
    new Conclusion(this).print(json, out);
  }
}
