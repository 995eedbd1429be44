package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Strings;
import dev.postern.core.policy.LoadedFile;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyText;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.fleet.ClusterPolicies;
import dev.postern.kubernetes.fleet.PolicyObject;
import dev.postern.tools.policy.lint.Check;
import dev.postern.tools.policy.lint.Finding;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Loads a policy as the proxies would, and runs its tests, before the cluster stores it. */
final class PolicyAdmission {
  private static final int MAX_SHOWN = 10;
  private static final int MAX_FETCHED = 64;

  private final Supplier<PolicySet> policies;
  private final ApiReader cluster;

  PolicyAdmission(Supplier<PolicySet> policies, ApiReader cluster) {
    this.policies = policies;
    this.cluster = cluster;
  }

  /** One at a time, since a load may take a good part of the heap. */
  synchronized void ofObject(AdmissionRequest review) throws Refused {
    ObjectNode old = review.old();
    JsonNode spec = review.object().path("spec");
    if (old != null && old.path("spec").equals(spec)) {
      return;
    }
    PolicyObject object = PolicyObject.of(review.object());
    if (!spec.path("name").asText(object.name()).equals(object.name())) {
      throw AdmissionRequest.refusal("The policy has the object's name. Remove spec.name.");
    }
    PolicySet now = policies.get();
    List<Policy> beside = now.all().stream().filter(policy -> !isFromObject(policy)).toList();
    List<PolicyText> texts = withParents(review.object(), beside, now.base());
    List<LoadedFile> own = LoadedFile.trial(texts, beside, now.base()).subList(0, 1);
    report(Check.of(own, Instant.now()).findings(), object::withFieldPaths, review);
  }

  /** The chart sends a copy of its policies before an upgrade changes anything. */
  synchronized void ofChart(AdmissionRequest review) throws Refused {
    Map<String, String> notes = KubeJson.annotations(review.object());
    List<Policy> beside =
        policies.get().all().stream().filter(PolicyAdmission::isFromObject).toList();
    List<PolicyText> texts = new ArrayList<>(ClusterPolicies.textsIn(review.object()));
    int own = texts.size();
    // Objects can be applied only once the chart is installed, so those that it names may be
    // missing.
    for (String name : notes.getOrDefault("postern/policy-objects", "").split(",", -1)) {
      if (Names.isName(name) && beside.stream().noneMatch(policy -> policy.name().equals(name))) {
        texts.add(new PolicyText(name + ".yaml", "version: 1", true));
      }
    }
    List<LoadedFile> files =
        LoadedFile.trial(texts, beside, Strings.emptyToNull(notes.get("postern/base-policy")));
    List<String> missing =
        texts.subList(own, texts.size()).stream().map(PolicyText::fileName).toList();
    List<Finding> findings = new ArrayList<>();
    for (LoadedFile file : files.subList(0, own)) {
      Policy policy = file.policy();
      if (policy != null
          && policy.parts().stream().anyMatch(part -> missing.contains(part.source().fileName()))) {
        review
            .warnings()
            .add(
                file.path()
                    + " needs an EgressPolicy that is not in force, so its tests were not run");
      } else {
        findings.addAll(Check.of(List.of(file), Instant.now()).findings());
      }
    }
    report(findings, UnaryOperator.identity(), review);
  }

  /**
   * The object's text, then those of the objects that it needs. They are fetched, since one that
   * was applied a moment ago may not be loaded yet.
   */
  private List<PolicyText> withParents(JsonNode first, List<Policy> beside, @Nullable String base) {
    Set<String> known = new HashSet<>(Set.of(KubeJson.name(first)));
    beside.forEach(policy -> known.add(policy.name()));
    List<JsonNode> objects = new ArrayList<>(List.of(first));
    for (int i = 0; i < objects.size(); i++) {
      JsonNode parents = objects.get(i).at("/spec/extends");
      List<String> needed = new ArrayList<>(parents.valueStream().map(JsonNode::asText).toList());
      Collections.addAll(needed, parents.asText(), Strings.nullToEmpty(base));
      for (String name : needed) {
        if (known.add(name) && known.size() <= beside.size() + MAX_FETCHED) {
          Optional.ofNullable(cluster.get(Kind.POLICY, "", name)).ifPresent(objects::add);
        }
      }
    }
    return objects.stream().map(object -> PolicyObject.of(object).text()).toList();
  }

  private static boolean isFromObject(Policy policy) {
    return policy.source().fileName().equals(PolicyObject.fileName(policy.name()));
  }

  private static void report(
      List<Finding> findings, UnaryOperator<String> reword, AdmissionRequest review)
      throws Refused {
    Function<Finding.Severity, List<String>> shown =
        severity ->
            findings.stream()
                .filter(finding -> finding.severity() == severity)
                .limit(MAX_SHOWN)
                .map(finding -> reword.apply(finding.place() + ": " + finding.message()))
                .toList();
    List<String> errors = shown.apply(Finding.Severity.ERROR);
    if (!errors.isEmpty()) {
      throw AdmissionRequest.refusal(String.join("; ", errors));
    }
    review.warnings().addAll(shown.apply(Finding.Severity.WARNING));
  }
}
