package dev.postern.core.policy;

import dev.postern.core.net.RequestPath;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.operation.GraphQlAccess;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.McpAccess;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a rule may still refuse once it has matched.
 *
 * @param expires good through this UTC day
 * @param maxUpload in bytes
 * @param ask whether a person must approve each request
 * @param body its {@code mcp}, {@code graphql} or {@code llm}
 */
public record Bounds(
    @Nullable LocalDate expires,
    @Nullable Rate rate,
    @Nullable Long maxUpload,
    @Nullable GitAccess git,
    @Nullable BodyRule body,
    boolean ask) {
  public static final Bounds NONE = new Bounds(null, null, null, null, null, false);

  /** A request speaks one protocol, so a rule has at most one of these keys. */
  static final List<String> PROTOCOLS = List.of("git", "mcp", "graphql", "llm");

  /** {@code usualApi} is what {@code llm} means on the rule's host, if it does not say. */
  static Bounds read(YamlMap rule, LlmAccess.@Nullable Api usualApi) {
    List<String> protocols = PROTOCOLS.stream().filter(rule::has).toList();
    if (protocols.size() > 1) {
      rule.get(protocols.get(1))
          .problem(
              "a rule cannot have both \"%s\" and \"%s\" (write a rule for each, with its paths)"
                  .formatted(protocols.get(0), protocols.get(1)));
    }
    return new Bounds(
        rule.get("expires").parse(Bounds::date),
        rule.get("rate").parse(Rate::parse),
        rule.get("maxUpload").size(0, Long.MAX_VALUE),
        rule.has("git") ? GitAccess.read(rule.get("git")) : null,
        body(rule, usualApi),
        Boolean.TRUE.equals(rule.get("ask").bool()));
  }

  private static @Nullable BodyRule body(YamlMap rule, LlmAccess.@Nullable Api usualApi) {
    if (rule.has("mcp")) {
      return McpAccess.read(rule.get("mcp"));
    }
    if (rule.has("graphql")) {
      return GraphQlAccess.read(rule.get("graphql"));
    }
    return rule.has("llm") ? LlmAccess.read(rule.get("llm"), usualApi) : null;
  }

  /** A preset entry's bounds, for one of its rules. The entry may replace that rule's own body. */
  Bounds forPart(Preset.Part part) {
    BodyRule own = part.body();
    return new Bounds(
        expires, rate, maxUpload, part.git(), own == null || body == null ? own : body, ask);
  }

  public boolean hasExpired(Instant now) {
    return expires != null && LocalDate.ofInstant(now, ZoneOffset.UTC).isAfter(expires);
  }

  /** What only prepares a push or keeps an MCP session is never asked about. */
  boolean asks(RequestFacts facts) {
    if (git != null && facts.namesPush()) {
      return (ask || git.ask()) && facts.push().get() != PushShape.REF_LISTING;
    }
    return body == null ? ask : body.asks(facts.operations(), ask);
  }

  /** Whether any request could be asked about. */
  public boolean mayAsk() {
    return ask || (git != null && git.ask()) || (body != null && body.mayAsk());
  }

  boolean mayRefuse(Set<String> methods, RequestPath path, Instant now) {
    return rate != null
        || maxUpload != null
        || body != null
        || ask
        || hasExpired(now)
        || (git != null && !methods.stream().allMatch(method -> GitAccess.fetches(method, path)));
  }

  private static LocalDate date(String text) throws Refused {
    try {
      return LocalDate.parse(text);
    } catch (DateTimeParseException e) {
      throw Refused.badRequest("Write a day that exists, as 2027-01-31.");
    }
  }
}
