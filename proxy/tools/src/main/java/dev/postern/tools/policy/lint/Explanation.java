package dev.postern.tools.policy.lint;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Bounds;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.policy.Injection;
import dev.postern.core.policy.NearMiss;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.PastedSecrets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Why a policy decides one request as it does. Each fact goes into both the text and the JSON. */
public final class Explanation {
  private final Decision decision;
  private final PastedSecrets secrets;
  private final StringBuilder text = new StringBuilder();
  private final ObjectNode json = JsonNodeFactory.instance.objectNode();

  /** A request as a person types it. */
  public record Question(String method, String url, List<Operation> operations) {}

  private Explanation(Policy policy, PastedSecrets secrets, Question question, Instant now) {
    this.decision =
        Authorizer.authorizeUrl(
            policy, question.method(), question.url(), question.operations(), now);
    this.secrets = secrets;
    decision(policy);
    Request request;
    try {
      request = Request.of(question.method(), question.url());
    } catch (Refused malformed) {
      return; // The decision says why.
    }
    Rule granted = decision.granted();
    if (granted == null) {
      nearest(NearMiss.of(policy, request));
    } else {
      credential(decision.credential());
      foreign(granted.tunnel() ? null : decision.keys().guard());
      bounds(granted.bounds());
      if (decision.asks()) {
        json.put("ask", true);
        row("ask", "a person must approve it first");
      }
      if (Authorizer.authorizeConnection(policy, request.authority(), List.of(), now).isTunnel()) {
        json.put("tunnel", true);
        row("tunnel", "the connection is passed through unread");
      }
    }
    if (!decision.isDenied()) {
      address(request, granted);
    }
  }

  /** {@code name} chooses among a folder's policies. */
  public static Explanation of(
      Path fileOrFolder,
      @Nullable String name,
      @Nullable String base,
      Question question,
      Instant now)
      throws Misconfigured {
    PolicySet policies = PolicyLoader.load(fileOrFolder, base);
    Policy policy = policies.find(name);
    PastedSecrets secrets =
        new PastedSecrets(
            policies.all().stream().map(one -> one.source().text()).collect(joining("\n")));
    if (policy == null) {
      String names = policies.all().stream().map(Policy::name).collect(joining(", "));
      throw new Misconfigured(
          fileOrFolder + " holds " + secrets.hiddenIn(names) + " (choose one with --name)");
    }
    return new Explanation(policy, secrets, question, now);
  }

  public boolean isAllowed() {
    return decision.granted() != null;
  }

  public String text() {
    return text.toString();
  }

  public String json() {
    return json.toPrettyString() + "\n";
  }

  private void decision(Policy policy) {
    String effect = decision.effect().name().toLowerCase(Locale.ROOT);
    put(json, "decision", effect);
    row(
        "decision",
        effect
            + (decision.effect() == Decision.Effect.WOULD_DENY
                ? " (audit mode lets it pass, with no credential)"
                : ""));
    fact("policy", policy.name());
    Refused refusal = decision.refusal();
    if (refusal != null) {
      fact("reason", refusal.reason().code());
      fact("detail", refusal.detail());
    }
    String rule = decision.ruleName();
    Location location = decision.location();
    if (rule != null && location != null) {
      row("rule", place(json, rule, location));
    }
  }

  private void credential(@Nullable Credential credential) {
    if (credential == null) {
      row("credential", "none");
      return;
    }
    String where = credential.injection().describe();
    put(json, "credential", credential.name());
    put(json, "inject", where);
    row("credential", credential.name() + ", in " + where);
    if (credential.source() instanceof SecretRef.Minted minted) {
      fact("minted_by", minted.toString());
    }
    if (credential.injection() instanceof Injection.SigV4) {
      row("", "not judged here: the service, the region, and whether the call hands out keys");
    }
  }

  private void foreign(@Nullable ForeignGuard guard) {
    if (guard != null) {
      fact("foreign", guard.mode().text());
      if (!guard.allowed().isEmpty()) {
        fact("foreign_allow", String.join(", ", new TreeSet<>(guard.allowed())));
      }
    }
  }

  private void bounds(Bounds bounds) {
    if (bounds.expires() != null) {
      fact("expires", bounds.expires().toString());
    }
    if (bounds.rate() != null) {
      fact("rate", bounds.rate().text());
    }
    if (bounds.maxUpload() != null) {
      json.put("max_upload", bounds.maxUpload());
      row("max upload", bounds.maxUpload() + " bytes");
    }
    if (bounds.git() != null) {
      fact("git", bounds.git().describe());
    }
    if (bounds.body() != null) {
      fact(bounds.body().key(), bounds.body().describe());
    }
  }

  private void nearest(@Nullable NearMiss miss) {
    Refused refusal = decision.refusal();
    boolean overruled = refusal != null && refusal.reason() == Reason.DENIED_BY_RULE;
    // With no difference, the rule matched and the detail says why that was not enough.
    if (miss == null || overruled != miss.differences().isEmpty()) {
      return;
    }
    String why =
        overruled ? "it matches, but deny rules win" : String.join("; ", miss.differences());
    ObjectNode nearest = json.putObject("nearest");
    row("nearest", place(nearest, miss.rule().name(), miss.rule().location()) + ": " + why);
    put(nearest, "why", why);
  }

  private void address(Request request, @Nullable Rule rule) {
    if (rule != null && !rule.privateRanges().isEmpty()) {
      List<String> ranges = rule.privateRanges().stream().map(Object::toString).toList();
      ranges.forEach(json.putArray("private")::add);
      row("private", String.join(", ", ranges));
    }
    fact(
        "address",
        request.authority().host().address() == null
            ? "not resolved here; private addresses are refused at run time"
            : "passes here; the proxy's own addresses and denyRanges are checked at run time");
  }

  private String place(ObjectNode node, String rule, Location location) {
    put(node, "rule", rule);
    node.put("file", location.file()).put("line", location.line());
    return "\"" + rule + "\" at " + location;
  }

  private void fact(String key, String value) {
    put(json, key, value);
    row(key, value);
  }

  private void put(ObjectNode node, String key, String value) {
    node.put(key, secrets.hiddenIn(value));
  }

  private void row(String label, String value) {
    text.append(Terminal.line("%-11s %s".formatted(label, secrets.hiddenIn(value))));
  }
}
