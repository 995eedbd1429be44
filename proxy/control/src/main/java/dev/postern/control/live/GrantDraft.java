package dev.postern.control.live;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a person asks to grant: a refused request, or more of its host.
 *
 * @param methods null for the request's own; {@code *} stands for all
 * @param paths patterns; null for the request's own path
 */
public record GrantDraft(
    String request,
    Duration time,
    @Nullable Integer uses,
    @Nullable List<String> methods,
    @Nullable List<String> paths) {
  private static final Duration LONGEST = Duration.ofDays(30);
  private static final Pattern METHOD = Pattern.compile("[A-Z][A-Z0-9_-]{0,31}");
  private static final Pattern DURATION = Pattern.compile("([1-9][0-9]{0,7})([smhd])");
  private static final int MAX_ITEMS = 32;

  /** {@code record} is that of the refusal. */
  GrantEntry entry(Client client, JsonNode record, Instant now, Actor by) throws ControlException {
    checkGrantable(record);
    try {
      Authority host =
          new Authority(Host.parse(record.path("host").asText()), record.path("port").asInt());
      return entry(client.name(), client.id(), host, record, now, by);
    } catch (Refused malformed) {
      throw ControlException.invalid(malformed.detail());
    }
  }

  /** For a draft that names its methods and paths, and so needs no refusal. */
  public GrantEntry entryFor(String client, String clientId, String host, Instant now, Actor by)
      throws ControlException {
    try {
      Authority target = Authority.parse(host, Scheme.HTTPS.defaultPort());
      return entry(client, clientId, target, MissingNode.getInstance(), now, by);
    } catch (Refused malformed) {
      throw ControlException.invalid(malformed.detail());
    }
  }

  public static Duration duration(String text) throws ControlException {
    Matcher parts = DURATION.matcher(text);
    if (!parts.matches()) {
      throw ControlException.invalid(text + " is not a duration; write 30s, 10m, 2h or 1d");
    }
    return Duration.parse(parts.group(2).equals("d") ? "P" + text : "PT" + text);
  }

  private GrantEntry entry(
      String client, String clientId, Authority host, JsonNode record, Instant now, Actor by)
      throws ControlException, Refused {
    if (time.compareTo(LONGEST) > 0) {
      throw ControlException.invalid("a grant lasts 30d at most; for longer, edit the policy");
    }
    if (uses != null && uses < 1) {
      throw ControlException.invalid("uses must be 1 or more");
    }
    GrantEntry entry =
        new GrantEntry(
            "g-" + Changes.randomHex(6),
            client,
            clientId,
            host.toString(),
            methodsFor(record),
            paths == null ? List.of(ownPath(record)) : checked(paths),
            now.plus(time),
            uses,
            by.toString(),
            request);
    entry.rule(); // Refuses a malformed pattern.
    return entry;
  }

  private void checkGrantable(JsonNode record) throws ControlException {
    String reason = record.path("reason").asText();
    if (record.has("rule") || !Reason.valueOf(reason.toUpperCase(Locale.ROOT)).isForWantOfARule()) {
      throw ControlException.invalid(
          "request %s was refused as %s%s, which no grant can lift"
              .formatted(
                  request, reason, record.has("rule") ? " by rule " + record.get("rule") : ""));
    }
  }

  private List<String> methodsFor(JsonNode record) throws ControlException {
    List<String> wanted =
        methods == null
            ? List.of(record.path("method").asText())
            : checked(methods).stream().map(method -> method.toUpperCase(Locale.ROOT)).toList();
    if (methods != null && wanted.contains("*")) {
      return List.of();
    }
    if (wanted.contains("CONNECT") || !wanted.stream().allMatch(METHOD.asMatchPredicate())) {
      throw ControlException.invalid(
          "a grant names the methods of HTTP requests, and opens no tunnel; try --whole-host");
    }
    return wanted;
  }

  /** The sandbox chose the path, so it must be read as nothing but itself. */
  private static String ownPath(JsonNode record) throws ControlException, Refused {
    String text = record.path("path").asText();
    if (!record.has("truncated") && text.startsWith("/")) {
      RequestPath path = RequestPath.parse(text);
      String literal = path.hasDotSegments() ? null : PathPattern.literal(path.escaped());
      if (literal != null && PathPattern.parse(literal).matchesEveryReading(path)) {
        return literal;
      }
    }
    throw ControlException.invalid(
        "no pattern names this request's path exactly; give --path or --whole-host");
  }

  private static List<String> checked(List<String> items) throws ControlException {
    if (items.isEmpty() || items.size() > MAX_ITEMS || items.stream().anyMatch(Objects::isNull)) {
      throw ControlException.invalid("give from 1 to 32 methods or paths");
    }
    return items;
  }
}
