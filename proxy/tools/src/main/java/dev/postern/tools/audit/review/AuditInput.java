package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The logs that a command was given, read as a stream in order of time.
 *
 * @param paths each a file (gzipped or not), a folder, or {@code -} for stdin
 * @param copies where to read what came through a pipe
 */
public record AuditInput(List<Path> paths, Filter filter, Map<Path, Path> copies) {
  /** Copies of a record have one time, so the merge brings them close together. */
  private static final int COPY_WINDOW = 8192;

  public AuditInput(List<Path> paths, Filter filter) {
    this(paths, filter, Map.of());
  }

  public static AuditInput of(List<Path> paths) {
    return new AuditInput(paths, Filter.ALL);
  }

  /**
   * Passes on each request that the filter accepts, the open ones last, and says on stderr what was
   * skipped.
   *
   * @throws Misconfigured if an input cannot be read, or none holds a record
   */
  public void forEachRequest(Consumer<Entry> action) throws Misconfigured {
    forEachRequest(true, (entry, record) -> action.accept(entry));
  }

  /**
   * As {@link #forEachRequest(Consumer)}, with the {@code control} records that the filter accepts,
   * and with each outage. Returns what it said on stderr.
   */
  public List<String> forEachRequestAndChange(
      BiConsumer<Entry, ObjectNode> action, Consumer<JsonNode> outages) throws Misconfigured {
    RequestRecords requests =
        new RequestRecords(
            filter, (entry, record) -> action.accept(entry, (ObjectNode) record.json()));
    List<String> omissions =
        forEachRecord(
            true,
            record -> {
              switch (record.event()) {
                case "outage" -> outages.accept(record.json());
                case "control" -> requests.pass(Entry.of(record), record);
                default -> requests.accept(record);
              }
            });
    requests.flushOpen();
    return omissions;
  }

  /** The same input, with what comes through pipes saved so that it can be read again. */
  public AuditInput rereadable() throws Misconfigured {
    Map<Path, Path> saved = new HashMap<>(copies);
    for (Source source : sources()) {
      if (!source.canBeReadTwice()) {
        saved.put(source.path(), source.spool());
      }
    }
    return new AuditInput(paths, filter, saved);
  }

  /**
   * As {@link #forEachRequest(Consumer)}, for one policy or all, with the record's {@code
   * policy_hash} or "". A name that matches no request is probably a typo, so fails.
   */
  public void forEachRequestUnder(@Nullable String policy, BiConsumer<Entry, String> action)
      throws Misconfigured {
    AtomicBoolean found = new AtomicBoolean();
    forEachRequest(
        true,
        (entry, record) -> {
          if (policy == null || policy.equals(entry.policy())) {
            found.set(true);
            action.accept(entry, record.json().path("policy_hash").asText(""));
          }
        });
    if (policy != null && !found.get()) {
      throw new Misconfigured("no request was decided by a policy named \"" + policy + "\"");
    }
  }

  void forEachRequest(boolean showProgress, BiConsumer<Entry, Logged> action) throws Misconfigured {
    RequestRecords requests = new RequestRecords(filter, action);
    forEachRecord(showProgress, requests);
    requests.flushOpen();
  }

  List<Source> sources() throws Misconfigured {
    return Source.expand(paths).stream()
        .map(source -> new Source(source.path(), copies.getOrDefault(source.path(), source.path())))
        .toList();
  }

  /** Every event, unfiltered. Returns what it said on stderr, of what the logs lack. */
  List<String> forEachRecord(boolean showProgress, Consumer<Logged> action) throws Misconfigured {
    List<Source> sources = sources();
    Skipped skipped = new Skipped();
    Copies overlap = new Copies();
    long[] unknown = {0};
    long[] lost = {0};
    try (Progress progress = new Progress(showProgress);
        Merge merge = new Merge(sources, skipped, progress)) {
      merge.read(
          (source, record) -> {
            overlap.records++;
            unknown[0] += record.isOfKnownEvent() ? 0 : 1;
            if (sources.size() == 1 || !overlap.isCopy(source, record)) {
              lost[0] += record.lostRecords();
              action.accept(record);
            }
          });
    }
    if (overlap.records == 0) {
      throw skipped.nothingIn(sources);
    }
    List<String> omissions = new ArrayList<>(skipped.sentence().stream().toList());
    if (unknown[0] > 0) {
      omissions.add("records of unknown events left out: " + unknown[0]);
    }
    if (overlap.count > 0) {
      omissions.add("the inputs overlap; copies of records left out: " + overlap.count);
    }
    if (lost[0] > 0) {
      omissions.add("the log is incomplete; records that the proxy lost: " + lost[0]);
    }
    omissions.forEach(omission -> System.err.println("postern: " + omission));
    return omissions;
  }

  private static final class Copies {
    private record Key(int chain, long seq, Instant time, int text) {}

    private final Map<Key, Source> recent = new LinkedHashMap<>();
    long records;
    long count;

    boolean isCopy(Source source, Logged record) {
      Source first =
          recent.putIfAbsent(
              new Key(
                  record.chain().hashCode(), record.seq(), record.time(), record.text().hashCode()),
              source);
      if (recent.size() > COPY_WINDOW) {
        recent.remove(recent.keySet().iterator().next());
      }
      boolean copy = first != null && !first.equals(source);
      count += copy ? 1 : 0;
      return copy;
    }
  }
}
