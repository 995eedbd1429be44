package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.Tokens;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints requests one a line, as they are read. */
public final class Listing {
  private static final String ROW = "%-24s  %-20s  %-10s  %-6s  %8s  %8s  %s";
  private static final String TABLE_HEADER =
      ROW.formatted("TIME", "CLIENT", "DECISION", "STATUS", "UP", "DOWN", "REQUEST");
  private static final String CSV_HEADER =
      "time,id,client,address,namespace,template,claim,sandbox,policy,decision,reason,rule,method,scheme,host,port,path,"
          + "status,credential,refs,foreign,foreign_action,scrubbed,bytes_up,bytes_down,duration_ms,state,run,command,"
          + "operations,model,tokens_in,tokens_out,tokens_estimated,grant,approval";
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private final AuditInput input;
  private final Format format;
  private final Consumer<String> out;
  private long shown;

  public Listing(AuditInput input, Format format, Consumer<String> out) {
    this.input = input;
    this.format = format;
    this.out = out;
  }

  /** Requests that began and have no end in the logs come last. */
  public void print() throws Misconfigured {
    // On a terminal the rows themselves are the progress.
    input.forEachRequest(false, this::print);
    if (shown == 0) {
      if (format == Format.CSV) {
        out.accept(CSV_HEADER);
      }
      System.err.println("postern: no request matches");
    }
  }

  /** Goes on until interrupted, or to the end of a pipe. */
  public void follow(Runnable flush) throws Misconfigured, InterruptedException {
    RequestRecords requests = new RequestRecords(input.filter(), this::print);
    Runnable caughtUp =
        () -> {
          requests.flushOpen();
          flush.run();
        };
    List<Source> sources = input.sources();
    if (sources.size() == 1 && !sources.get(0).canBeReadTwice()) {
      input.forEachRecord(
          false,
          record -> {
            requests.accept(record);
            caughtUp.run();
          });
      return;
    }
    Follower follower = new Follower(input, requests);
    while (true) {
      follower.poll();
      caughtUp.run();
      Thread.sleep(200);
    }
  }

  private void print(Entry entry, Logged record) {
    if (shown++ == 0 && format != Format.JSON) {
      out.accept(format == Format.CSV ? CSV_HEADER : TABLE_HEADER);
    }
    out.accept(
        switch (format) {
          case TABLE -> row(entry);
          case CSV -> csv(entry);
          case JSON ->
              Format.json(
                  entry.open() ? ((ObjectNode) record.json()).put("open", true) : record.json());
        });
  }

  private static String row(Entry entry) {
    StringBuilder request = new StringBuilder(Objects.toString(entry.method(), "-")).append(' ');
    if (entry.host() != null) {
      boolean bare = entry.host().contains(":") && !entry.host().startsWith("[");
      request.append(entry.scheme() + "://" + (bare ? "[" + entry.host() + "]" : entry.host()));
      if (entry.port() != null && entry.port() != ("http".equals(entry.scheme()) ? 80 : 443)) {
        request.append(':').append(entry.port());
      }
    }
    // With its spaces escaped, a path cannot pass for the notes after it.
    request.append(Objects.toString(entry.path(), "").replace(" ", "\\u0020")).append(' ');
    note(request, "reason", entry.reason());
    note(request, "credential", entry.credential());
    note(request, "grant", entry.grant());
    note(request, "approval", entry.approval());
    note(request, "refs", String.join(",", entry.refs()));
    note(request, "operations", String.join(",", entry.operations()).replace(" ", "\\u0020"));
    note(request, "model", Objects.toString(entry.model(), "").replace(" ", "\\u0020"));
    Tokens tokens = entry.tokens();
    if (tokens != null) {
      note(request, "tokens", (tokens.estimated() ? "~" : "") + tokens.in() + "+" + tokens.out());
    }
    note(request, "foreign", String.join(",", entry.foreign()));
    note(request, "scrubbed", entry.scrubbed() == 0 ? null : String.valueOf(entry.scrubbed()));
    note(request, "state", entry.interrupted() ? entry.state() : null);
    note(request, "run", entry.run());
    note(request, "command", entry.command());
    note(request, "id", entry.id());
    return Printable.of(
        ROW.formatted(
            TIME.format(entry.time()),
            entry.client(),
            entry.decision(),
            entry.open() ? "open" : Objects.toString(entry.status(), "-"),
            isCounted(entry) ? Format.size(entry.bytesUp()) : "-",
            isCounted(entry) ? Format.size(entry.bytesDown()) : "-",
            request));
  }

  /** Bytes are counted at a request's end, so a zero here would pass for "nothing was sent". */
  private static boolean isCounted(Entry entry) {
    return !entry.open() && !entry.interrupted();
  }

  private static void note(StringBuilder row, String name, @Nullable String value) {
    if (value != null && !value.isEmpty()) {
      row.append(' ').append(name).append('=').append(value);
    }
  }

  private static String csv(Entry e) {
    boolean counted = isCounted(e);
    Tokens tokens = e.tokens();
    return Format.csv(
        Stream.<@Nullable Object>of(
            TIME.format(e.time()),
            e.id(),
            e.client(),
            e.address(),
            e.namespace(),
            e.template(),
            e.claim(),
            e.sandbox(),
            e.policy(),
            e.decision(),
            e.reason(),
            e.rule(),
            e.method(),
            e.scheme(),
            e.host(),
            e.port(),
            e.path(),
            e.status(),
            e.credential(),
            String.join(" ", e.refs()),
            String.join(" ", e.foreign()),
            e.foreignAction(),
            counted ? e.scrubbed() : null,
            counted ? e.bytesUp() : null,
            counted ? e.bytesDown() : null,
            counted ? e.durationMs() : null,
            e.state(),
            e.run(),
            e.command(),
            String.join(" ", e.operations()),
            e.model(),
            tokens == null ? null : tokens.in(),
            tokens == null ? null : tokens.out(),
            tokens == null ? null : tokens.estimated(),
            e.grant(),
            e.approval()));
  }
}
