package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Instant;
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
 */
public record AuditInput(List<Path> paths, Filter filter) {
  /** Copies of a record have one time, so the merge brings them close together. */
  private static final int COPY_WINDOW = 8192;

  public static AuditInput of(List<Path> paths) {
    return new AuditInput(paths, Filter.ALL);
  }

  /**
   * Passes on each request that the filter accepts, the open ones last, and says on stderr what was
   * skipped. Returns how many records the proxies say that they lost.
   *
   * @throws Misconfigured if an input cannot be read, or none holds a record
   */
  public long forEachRequest(Consumer<Entry> action) throws Misconfigured {
    return forEachRequest(true, (entry, record) -> action.accept(entry));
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

  long forEachRequest(boolean showProgress, BiConsumer<Entry, Logged> action) throws Misconfigured {
    RequestRecords requests = new RequestRecords(filter, action);
    long lost = forEachRecord(showProgress, requests);
    requests.flushOpen();
    return lost;
  }

  List<Source> sources() throws Misconfigured {
    return Source.expand(paths);
  }

  /** Every event, unfiltered. Returns the number of lost records. */
  long forEachRecord(boolean showProgress, Consumer<Logged> action) throws Misconfigured {
    List<Source> sources = sources();
    Skipped skipped = new Skipped();
    Copies copies = new Copies();
    long[] unknown = {0};
    long[] lost = {0};
    try (Progress progress = new Progress(showProgress);
        Merge merge = new Merge(sources, skipped, progress)) {
      merge.read(
          (source, record) -> {
            copies.records++;
            unknown[0] += record.isOfKnownEvent() ? 0 : 1;
            if (sources.size() == 1 || !copies.isCopy(source, record)) {
              lost[0] += record.lostRecords();
              action.accept(record);
            }
          });
    }
    if (copies.records == 0) {
      throw skipped.nothingIn(sources);
    }
    skipped.report();
    if (unknown[0] > 0) {
      System.err.println("postern: records of unknown events left out: " + unknown[0]);
    }
    if (copies.count > 0) {
      System.err.println(
          "postern: the inputs overlap; copies of records left out: " + copies.count);
    }
    if (lost[0] > 0) {
      System.err.println("postern: the log is incomplete; records that the proxy lost: " + lost[0]);
    }
    return lost[0];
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
