package dev.postern.tools.audit.review;

import dev.postern.core.net.InternationalName;
import dev.postern.core.refusal.Refused;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which requests to look at. Every part must match, by any one of its values; an empty part matches
 * all. In a value, {@code *} stands for any text, and case is ignored.
 */
public record Filter(Predicate<Entry> accepts) {
  public static final Filter ALL = new Filter(entry -> true);

  /** From {@code since}, up to but not including {@code until}. */
  public Filter between(@Nullable Instant since, @Nullable Instant until) {
    return and(entry -> since == null || !entry.time().isBefore(since))
        .and(entry -> until == null || entry.time().isBefore(until));
  }

  /** By name, Pod, sandbox, claim, address, or the id or command of a run. */
  public Filter clients(List<String> values) {
    return where(
        values,
        entry ->
            Stream.of(
                entry.name(),
                entry.address(),
                entry.sandbox(),
                entry.claim(),
                entry.run(),
                entry.command(),
                entry.name() == null
                    ? null
                    : entry.name().substring(entry.name().indexOf('/') + 1)));
  }

  public Filter templates(List<String> values) {
    return where(values, entry -> Stream.ofNullable(entry.template()));
  }

  /** By name, or name and port. */
  public Filter hosts(List<String> values) {
    return where(
        values.stream().map(Filter::asLogged).toList(),
        entry ->
            entry.host() == null
                ? Stream.empty()
                : Stream.of(entry.host(), entry.host() + ":" + entry.port()));
  }

  public Filter decisions(List<String> values) {
    return where(values, entry -> Stream.of(entry.decision()));
  }

  public Filter credentials(List<String> values) {
    return where(values, entry -> Stream.ofNullable(entry.credential()));
  }

  public Filter operations(List<String> values) {
    return where(values, entry -> entry.operations().stream());
  }

  public Filter models(List<String> values) {
    return where(values, entry -> Stream.ofNullable(entry.model()));
  }

  public Filter ids(List<String> values) {
    return where(values, entry -> Stream.of(entry.id()));
  }

  private static String asLogged(String host) {
    try {
      return InternationalName.toAscii(host.replaceFirst("\\.$", ""));
    } catch (Refused noSuchHost) {
      return host;
    }
  }

  private Filter where(List<String> values, Function<Entry, Stream<@Nullable String>> fields) {
    if (values.isEmpty()) {
      return this;
    }
    Pattern any =
        Pattern.compile(
            values.stream()
                .map(value -> Pattern.quote(value.strip()).replace("*", "\\E.*\\Q"))
                .collect(Collectors.joining("|")),
            Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    return and(
        entry ->
            fields.apply(entry).anyMatch(field -> field != null && any.matcher(field).matches()));
  }

  private Filter and(Predicate<Entry> other) {
    return new Filter(accepts.and(other));
  }
}
