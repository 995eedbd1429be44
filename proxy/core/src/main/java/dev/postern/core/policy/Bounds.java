package dev.postern.core.policy;

import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a rule may still refuse once it has matched.
 *
 * @param expires good through this UTC day
 * @param maxUpload in bytes
 */
public record Bounds(
    @Nullable LocalDate expires,
    @Nullable Rate rate,
    @Nullable Long maxUpload,
    @Nullable GitAccess git) {
  public static final Bounds NONE = new Bounds(null, null, null, null);

  static Bounds read(YamlMap rule) {
    return new Bounds(
        rule.get("expires").parse(Bounds::date),
        rule.get("rate").parse(Rate::parse),
        rule.get("maxUpload").size(0, Long.MAX_VALUE),
        rule.has("git") ? GitAccess.read(rule.get("git")) : null);
  }

  public boolean hasExpired(Instant now) {
    return expires != null && LocalDate.ofInstant(now, ZoneOffset.UTC).isAfter(expires);
  }

  boolean mayRefuse(Set<String> methods, RequestPath path, Instant now) {
    return rate != null
        || maxUpload != null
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
