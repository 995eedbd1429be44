package dev.postern.app.cli;

import dev.postern.core.net.InternationalName;
import dev.postern.core.refusal.Refused;
import dev.postern.tools.audit.review.Filter;
import dev.postern.tools.audit.review.TimeArgument;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** The options that choose requests from a log. */
final class AuditFilters {
  @Spec(Spec.Target.MIXEE)
  @Nullable CommandSpec spec;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = Time.class,
      description = "From this time: 90m, 7d, 2026-03-01 or 2026-03-01T14:00 (UTC, or add +02:00).")
  @Nullable Instant since;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      converter = Time.class,
      description = "Before this time.")
  @Nullable Instant until;

  @Option(
      names = "--client",
      paramLabel = "NAME",
      split = ",",
      description = "A client's name, Pod, sandbox, claim, address, run or command; * is any text.")
  List<String> clients = new ArrayList<>();

  @Option(
      names = "--template",
      paramLabel = "NAME",
      split = ",",
      description = "A sandbox template.")
  List<String> templates = new ArrayList<>();

  @Option(
      names = "--host",
      paramLabel = "HOST",
      split = ",",
      converter = HostName.class,
      description = "A host, HOST:PORT, or '*.corp.example'.")
  List<String> hosts = new ArrayList<>();

  @Option(
      names = "--decision",
      paramLabel = "WORD",
      split = ",",
      converter = Verdict.class,
      description = "allow, deny, would_deny or error.")
  List<String> decisions = new ArrayList<>();

  @Option(
      names = "--credential",
      paramLabel = "NAME",
      split = ",",
      description = "A credential's name; '*' is any.")
  List<String> credentials = new ArrayList<>();

  @Option(
      names = "--operation",
      paramLabel = "NAME",
      split = ",",
      description = "An MCP tool, a GraphQL root field or a provider's tool.")
  List<String> operations = new ArrayList<>();

  @Option(names = "--model", paramLabel = "NAME", split = ",", description = "A model; '*' is any.")
  List<String> models = new ArrayList<>();

  @Option(names = "--id", paramLabel = "ID", split = ",", description = "A Postern-Request-Id.")
  List<String> ids = new ArrayList<>();

  Filter filter() {
    if (since != null && until != null && !since.isBefore(until)) {
      throw new ParameterException(
          Objects.requireNonNull(spec).commandLine(),
          "--since must be earlier than --until",
          spec.findOption("--since"),
          since.toString());
    }
    return Filter.ALL
        .between(since, until)
        .clients(clients)
        .templates(templates)
        .hosts(hosts)
        .decisions(decisions)
        .credentials(credentials)
        .operations(operations)
        .models(models)
        .ids(ids);
  }

  static final class Time implements ITypeConverter<Instant> {
    @Override
    public Instant convert(String text) {
      Instant time = TimeArgument.parse(text, Instant.now());
      if (time == null) {
        throw new TypeConversionException(
            "'" + text + "' is not a time; write 90m, 7d, 2026-03-01 or 2026-03-01T14:00+02:00");
      }
      return time;
    }
  }

  static final class HostName implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.contains("/")) {
        throw new TypeConversionException(
            "'" + text + "' is not a host; leave out the scheme and the path");
      }
      try {
        return InternationalName.toAscii(text);
      } catch (Refused unclear) {
        throw new TypeConversionException(unclear.detail());
      }
    }
  }

  static final class Verdict implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      String word = text.strip().toLowerCase(Locale.ROOT).replace('-', '_');
      if (!Set.of("allow", "deny", "would_deny", "error").contains(word)) {
        throw new TypeConversionException("'" + text + "' is not allow, deny, would_deny or error");
      }
      return word;
    }
  }
}
