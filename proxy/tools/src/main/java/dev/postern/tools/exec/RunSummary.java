package dev.postern.tools.exec;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Policy;
import dev.postern.core.refusal.Reason;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Tokens;
import dev.postern.engine.audit.Verdict;
import dev.postern.tools.audit.review.Printable;
import dev.postern.tools.policy.advice.RuleDraft;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The summary printed after a run. Its size is bounded, whatever the command sends. */
public final class RunSummary implements Consumer<RequestRecord> {
  private static final int SHOWN = 5;
  private static final int WIDTH = 160;

  private record Refusal(
      Verdict verdict,
      @Nullable Reason reason,
      @Nullable String method,
      @Nullable Scheme scheme,
      @Nullable Authority authority,
      @Nullable String path,
      List<String> operations) {
    @Nullable String rule(Policy policy) {
      return reason == null || !reason.isForWantOfARule() || authority == null
          ? null
          : RuleDraft.yamlFor(
              policy,
              method,
              scheme == null ? null : scheme.text(),
              authority.host().toString(),
              authority.port(),
              path);
    }

    String describe() {
      String request =
          requireNonNullElse(method, "-")
              + " "
              + Objects.toString(authority, "-")
              + requireNonNullElse(path, "")
              + (operations.isEmpty() ? "" : " " + String.join(",", operations));
      return "%s %s (%s)"
          .formatted(verb(verdict), shorten(request), reason == null ? "-" : reason.code());
    }
  }

  private final Map<Verdict, Long> totals = new EnumMap<>(Verdict.class);
  private final Map<String, Long> hosts = new LinkedHashMap<>();
  private final Map<Refusal, Long> refusals = new LinkedHashMap<>();
  private final Map<String, Long> dispensable = new LinkedHashMap<>();
  private Tokens tokens = Tokens.NONE;
  private boolean more;
  private Supplier<@Nullable Policy> policy = () -> null;

  /** Gives the command's policy as it is at each moment. */
  public synchronized void follow(Supplier<@Nullable Policy> current) {
    policy = current;
  }

  @Override
  public synchronized void accept(RequestRecord record) {
    Verdict verdict = requireNonNullElse(record.decision(), Verdict.ERROR);
    totals.merge(verdict, 1L, Long::sum);
    tokens = tokens.plus(requireNonNullElse(record.tokens(), Tokens.NONE));
    if (verdict == Verdict.ALLOW) {
      count(hosts, Objects.toString(record.authority(), "-"));
    } else if (isDispensable(record)) {
      count(dispensable, String.valueOf(requireNonNull(record.authority()).host()));
    } else {
      count(
          refusals,
          new Refusal(
              verdict,
              record.reason(),
              record.method(),
              record.scheme(),
              record.authority(),
              record.path(),
              record.operations()));
    }
  }

  public synchronized List<String> lines(String auditLog) {
    List<String> lines = new ArrayList<>();
    lines.add(
        Arrays.stream(Verdict.values())
            .filter(v -> v == Verdict.ALLOW || v == Verdict.DENY || totals.containsKey(v))
            .map(v -> totals.getOrDefault(v, 0L) + " " + verb(v))
            .collect(joining(", ", "postern: ", "; audit log " + auditLog)));
    refusals.forEach((refusal, count) -> lines.add("  " + refusal.describe() + times(count)));
    addHosts(lines, "  allowed ", hosts);
    if (tokens.total() > 0) {
      lines.add(
          "  tokens: %s%d in, %d out"
              .formatted(tokens.estimated() ? "about " : "", tokens.in(), tokens.out()));
    }
    addHosts(lines, "  denied, but not needed (telemetry, updates): ", dispensable);
    if (more) {
      lines.add("  and more: see postern audit summary, and postern policy learn");
    }
    Policy current = policy.get();
    List<String> rules = current == null ? List.of() : draftsFor(current);
    if (!rules.isEmpty()) {
      lines.add("  If that was wanted, add under allow:");
      lines.addAll(rules);
    }
    return lines;
  }

  private List<String> draftsFor(Policy current) {
    List<String> rules =
        refusals.keySet().stream()
            .map(refusal -> refusal.rule(current))
            .filter(Objects::nonNull)
            .filter(rule -> rule.length() <= 2 * WIDTH)
            .distinct()
            .toList();
    return RuleDraft.pasteable(rules, current);
  }

  private boolean isDispensable(RequestRecord record) {
    Policy current = policy.get();
    Authority authority = record.authority();
    return record.decision() == Verdict.DENY
        && current != null
        && authority != null
        && current.isDispensable(authority, record.path());
  }

  private static void addHosts(List<String> lines, String label, Map<String, Long> counts) {
    if (!counts.isEmpty()) {
      lines.add(
          counts.entrySet().stream()
              .map(host -> shorten(host.getKey()) + times(host.getValue()))
              .collect(joining(", ", label, "")));
    }
  }

  private <K> void count(Map<K, Long> counts, K key) {
    if (counts.size() < SHOWN || counts.containsKey(key)) {
      counts.merge(key, 1L, Long::sum);
    } else {
      more = true;
    }
  }

  private static String verb(Verdict verdict) {
    return switch (verdict) {
      case ALLOW -> "allowed";
      case DENY -> "denied";
      case WOULD_DENY -> "would be denied";
      case ERROR -> "failed";
    };
  }

  private static String times(long count) {
    return count == 1 ? "" : " x" + count;
  }

  private static String shorten(String text) {
    return Printable.of(text.length() <= WIDTH ? text : text.substring(0, WIDTH) + "...");
  }
}
