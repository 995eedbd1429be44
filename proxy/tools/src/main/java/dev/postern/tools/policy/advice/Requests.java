package dev.postern.tools.policy.advice;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.tools.audit.review.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Rebuilds a request from a record's fields, through the parsers that the proxy uses. */
final class Requests {
  /** The log cuts a path and a method at these lengths, so one so long may have been longer. */
  private static final int PATH_CUT = 4096;

  private static final int METHOD_CUT = 512;

  private static final Map<String, Reason> REASONS =
      Arrays.stream(Reason.values()).collect(Collectors.toMap(Reason::code, reason -> reason));

  private Requests() {}

  static boolean isCut(@Nullable String path) {
    return path != null && path.length() >= PATH_CUT;
  }

  static @Nullable Request of(Entry entry) {
    return of(entry.method(), entry.scheme(), entry.host(), entry.port(), entry.path());
  }

  /** Null if a field is missing, cut or malformed. */
  static @Nullable Request of(
      @Nullable String method,
      @Nullable String scheme,
      @Nullable String host,
      @Nullable Integer port,
      @Nullable String path) {
    if (method == null || host == null || port == null || path == null) {
      return null;
    }
    if (port < 1 || port > 65_535 || isCut(path) || method.length() >= METHOD_CUT) {
      return null;
    }
    try {
      return new Request(
          Scheme.HTTP.text().equals(scheme) ? Scheme.HTTP : Scheme.HTTPS,
          new Authority(Host.parse(host), port),
          method,
          RequestPath.parse(path),
          List.of(),
          false);
    } catch (Refused malformed) {
      return null;
    }
  }

  /** Null unless the record is of a CONNECT itself. */
  static @Nullable Authority connectTarget(Entry entry) {
    Request probe =
        isConnect(entry) ? of("GET", entry.scheme(), entry.host(), entry.port(), "/") : null;
    return probe == null ? null : probe.authority();
  }

  static boolean isConnect(Entry entry) {
    return entry.path() == null && "CONNECT".equals(entry.method());
  }

  /** Why a record gave no request. */
  static String whyNot(Entry entry) {
    if (isConnect(entry)) {
      return "a CONNECT that showed no request";
    }
    return isCut(entry.path()) ? "the log cut its path short" : "its record is not a whole request";
  }

  /** Null if it has none, or one that this version does not know. */
  static @Nullable Reason reason(Entry entry) {
    return entry.reason() == null ? null : REASONS.get(entry.reason());
  }

  /** The one of the record's name, or else the only policy. */
  static @Nullable Policy policyFor(Entry entry, PolicySet policies) {
    Policy named = policies.find(entry.policy());
    return named != null ? named : policies.find(null);
  }

  /** What the record says that the body asked for. A tool's arguments are not there. */
  static List<Operation> operations(Entry entry) {
    List<Operation> operations = new ArrayList<>();
    if (entry.model() != null) {
      operations.add(new Operation(OperationType.MODEL, entry.model()));
    }
    for (int i = 0; i < Math.min(entry.operations().size(), entry.operationTypes().size()); i++) {
      OperationType type = OperationType.of(entry.operationTypes().get(i));
      if (type != null) {
        operations.add(new Operation(type, entry.operations().get(i)));
      }
    }
    return operations;
  }
}
