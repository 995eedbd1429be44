package dev.postern.tools.policy.advice;

import dev.postern.core.net.Authority;
import dev.postern.core.net.PathPattern;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.audit.review.Printable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Drafts the rules that would have allowed what no rule allowed, in bounded memory. */
public final class Learner {
  /** A whole policy, and what its reader should know of what is not in it. */
  public record Draft(String yaml, List<String> notes) {}

  static final String UNSPELLABLE = "no rule can name its method or path exactly";
  private static final String OVERFLOW =
      "too many different requests; learn from fewer, as with --host";

  private static final int MAX_ENDPOINTS = 5_000;
  private static final int MAX_BYTES = 8 << 20;
  private static final int MAX_SEGMENTS = 64;
  private static final int MAX_POLICIES = 5;

  private record Key(Authority authority, String method) {}

  private final @Nullable PolicySet existing;
  private final Instant now;
  private final Map<Key, Endpoint> endpoints = new HashMap<>();
  private final Set<String> policies = new TreeSet<>();
  private final Skips skips = new Skips();
  private final RefusedOperations refused = new RefusedOperations();
  private long bytes;

  /** What {@code existing} allows, or refuses by a rule, is left out. */
  public Learner(@Nullable PolicySet existing, Instant now) {
    this.existing = existing;
    this.now = now;
  }

  public void add(Entry entry) {
    Reason reason = Requests.reason(entry);
    if (entry.decision().equals("allow") || (isError(entry) && entry.rule() != null)) {
      return;
    }
    Request request = Requests.of(entry);
    if (reason == Reason.DENIED_BY_RULE) {
      rememberDenial(entry, request);
    }
    if (isError(entry)) {
      skip("it ended in an error, and not in a denial", entry);
    } else if (reason == Reason.OPERATION_NOT_ALLOWED && noteOperations(entry, request)) {
      skip("a rule refused what its body asks for; see the end of the draft", entry);
    } else if (reason == null || !reason.isForWantOfARule() || entry.rule() != null) {
      skip("a new allow rule does not mend " + (reason == null ? "it" : reason.code()), entry);
    } else if (Requests.isConnect(entry)) {
      skip(
          Requests.whyNot(entry) + "; if it is not HTTP it needs a tunnel, which is never drafted",
          entry);
    } else if (request == null) {
      skip(Requests.whyNot(entry), entry);
    } else if (RuleDraft.isPrivate(request.authority().host())) {
      skip("the host is a private or metadata one", entry);
    } else if (!settled(entry, request)) {
      want(entry, request);
    }
  }

  public Draft finish() throws Misconfigured {
    String yaml =
        DraftWriter.write(
                endpoints.values().stream().map(endpoint -> endpoint.propose(skips)).toList(),
                skips)
            + refused.comment();
    List<String> notes = new ArrayList<>(skips.lines());
    if (policies.size() > 1) {
      notes.add(
          "the draft mixes the traffic of several policies (%s); choose one with --for"
              .formatted(Printable.of(String.join(", ", policies))));
    }
    return new Draft(yaml, notes);
  }

  /** Leaves out those that the given policy allows. False if the record names none. */
  private boolean noteOperations(Entry entry, @Nullable Request request) {
    List<Operation> asked = Requests.operations(entry);
    Policy policy = existing == null ? null : Requests.policyFor(entry, existing);
    for (Operation operation : asked) {
      if (request != null
          && (policy == null
              || Authorizer.authorize(
                      policy, RequestFacts.of(request).asking(List.of(operation)), now)
                  .isDenied())) {
        refused.add(request.authority(), operation);
      }
    }
    return !asked.isEmpty();
  }

  private static boolean isError(Entry entry) {
    return entry.decision().equals("error");
  }

  /** Whether a new rule is needless, or would not be enough. */
  private boolean settled(Entry entry, Request request) {
    Policy policy = existing == null ? null : Requests.policyFor(entry, existing);
    if (policy == null) {
      boolean hasRules = Requests.reason(entry) != Reason.HOST_NOT_ALLOWED;
      if (hasRules) {
        skip("its host has rules that a new one must fit; give their file with --policy", entry);
      }
      return hasRules;
    }
    Decision decision = Authorizer.authorize(policy, RequestFacts.of(request), now);
    if (decision.granted() != null) {
      skip("the given policy allows it already", entry);
      return true;
    }
    if (decision.isDenied() && decision.ruleName() != null) {
      rememberDenial(entry, request);
      skip("a rule of the given policy refuses it", entry);
      return true;
    }
    List<Rule> others = policy.allowRulesAt(request.authority());
    if (others.stream().anyMatch(rule -> rule.credential() != null)) {
      skip("its host has a credential, which is never drafted; widen that host's rule", entry);
      return true;
    }
    if (others.stream().anyMatch(rule -> !rule.privateRanges().isEmpty())) {
      skip("its host has a private range, which is never drafted; widen that host's rule", entry);
      return true;
    }
    return false;
  }

  private void want(Entry entry, Request request) {
    String literal = literal(request);
    if (literal == null || !RuleDraft.isMethod(request.method())) {
      skip(UNSPELLABLE, entry);
      return;
    }
    Endpoint endpoint = endpoint(request.authority(), request.method());
    if (endpoint == null) {
      skip(OVERFLOW, entry);
      return;
    }
    long before = endpoint.bytes();
    if (!endpoint.want(literal, bytes < MAX_BYTES)) {
      skip(OVERFLOW, entry);
    }
    bytes += endpoint.bytes() - before;
    if (entry.policy() != null && policies.size() < MAX_POLICIES) {
      policies.add(entry.policy());
    }
  }

  private void rememberDenial(Entry entry, @Nullable Request whole) {
    Request request =
        whole != null || entry.path() == null
            ? whole
            : Requests.of(entry.method(), entry.scheme(), entry.host(), entry.port(), "/");
    // An endpoint that finds no room now will find none when it wants a rule.
    Endpoint endpoint =
        request == null || !RuleDraft.isMethod(request.method())
            ? null
            : endpoint(request.authority(), request.method());
    if (endpoint == null) {
      return;
    }

    long before = endpoint.bytes();
    endpoint.deny(whole == null ? null : literal(whole), bytes < MAX_BYTES);
    bytes += endpoint.bytes() - before;
  }

  private static @Nullable String literal(Request request) {
    if (request.path().hasDotSegments()) {
      return null;
    }
    String path = request.path().escaped();
    String literal =
        path.chars().filter(c -> c == '/').count() > MAX_SEGMENTS
            ? null
            : PathPattern.literal(path);
    return Requests.isCut(literal) ? null : literal;
  }

  private @Nullable Endpoint endpoint(Authority authority, String method) {
    Key key = new Key(authority, method);
    return endpoints.size() < MAX_ENDPOINTS
        ? endpoints.computeIfAbsent(key, unused -> new Endpoint(authority, method))
        : endpoints.get(key);
  }

  private void skip(String why, Entry entry) {
    skips.add(why, entry.host() == null ? "" : Printable.of(entry.host()), 1);
  }
}
