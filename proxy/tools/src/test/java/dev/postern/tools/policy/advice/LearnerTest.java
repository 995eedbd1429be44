package dev.postern.tools.policy.advice;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Drafts;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.tools.audit.review.Entry;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LearnerTest {
  private final Records log;

  LearnerTest(@TempDir Path folder) {
    log = new Records(folder);
  }

  @Test
  void methodsShareARuleOnlyWhereEachWasSeen() throws Exception {
    log.wanted("GET", "/issues");
    log.wanted("POST", "/issues");
    log.wanted("GET", "/keys");
    log.wanted("GET", "/keys");

    assertThat(learn(null).yaml())
        .endsWith(
            """
            allow:
              - host: "api.test:443"  # 2 requests
                methods: [GET, POST]
                paths:
                  - /issues  # 2
              - host: "api.test:443"  # 2 requests
                methods: [GET]
                paths:
                  - /keys  # 2
            """);
  }

  @Test
  void idsAndManySiblingsAreFoldedButNamesInWritesAreNot() throws Exception {
    for (int i = 0; i < 50; i++) {
      log.wanted("GET", "/few/" + i % 2);
      log.wanted("GET", "/docs/page" + i);
      log.wanted("GET", "/pkg/@scope%2fname" + i);
      log.wanted("POST", "/issues/" + i + "/comments");
      log.wanted("PUT", "/owners/name" + i);
    }

    Policy policy = Drafts.load(learn(null).yaml());

    assertThat(paths(policy, "GET")).containsExactly("/docs/*", "/few/0", "/few/1", "/pkg/**");
    assertThat(paths(policy, "POST")).containsExactly("/issues/*/comments");
    assertThat(paths(policy, "PUT")).hasSize(50).noneMatch(path -> path.contains("*"));
  }

  @Test
  void hostileTextStaysText() throws Exception {
    List<String> odd =
        List.of("/a\"],private:[10.0.0.0/8]", "/b\\\"'&x:!y,", "/c\u0085\u00e9", "/%2A");
    odd.forEach(path -> log.wanted("GET", path));
    log.wanted("NULL", "/null");
    for (String path :
        List.of("/*", "/**", "*", "/a\n  - evil.test", "/{a}", "/" + "x".repeat(4095))) {
      log.wanted("GET", path);
    }
    for (String method : List.of("get", "ANY", "GET, PUT", "CONNECT")) {
      log.wanted(method, "/method");
    }
    for (String host : List.of("*.test", "a.test\n  - b.test", "\u001b[2J")) {
      log.add("deny host_not_allowed", "GET", host, "/");
    }

    Learner.Draft draft = learn(null);
    Policy policy = Drafts.load(draft.yaml());

    assertThat(draft.yaml()).matches("[ -~\n]*").contains("from 5 requests", "13 skipped");
    assertThat(draft.notes()).allMatch(note -> note.matches("[ -~]*"));
    assertThat(policy.allowRules()).hasSize(2).allMatch(rule -> rule.privateRanges().isEmpty());
    assertThat(paths(policy, "GET")).hasSize(4).noneMatch(path -> path.contains("*"));
    assertThat(odd).allMatch(path -> allows(policy, "GET", path));
    assertThat(allows(policy, "PUT", "/null")).isFalse();
    assertThat(RuleDraft.yamlFor(null, "GET", "https", "a.test", 443, "/*")).isNull();
    assertThat(RuleDraft.yamlFor(null, "GET", "https", "a.test", 443, "/a\""))
        .isEqualTo("{host: \"a.test:443\", methods: [GET], paths: [\"/a\\\"\"]}");
  }

  @Test
  void privateHostsAndOtherRefusalsGiveNoRule() throws Exception {
    for (String host :
        List.of("169.254.169.254", "10.0.0.1", "::1", "localhost", "metadata.google.internal")) {
      log.add("deny host_not_allowed", "GET", host, "/");
    }
    for (String reason :
        List.of("private_address", "denied_by_rule", "rule_expired", "rate_limited")) {
      log.add("deny " + reason, "GET", "api.test", "/");
    }
    log.add("deny method_not_allowed", "TRACE", "api.test", "/").put("rule", "with-credential");
    log.wanted("CONNECT", "").remove("path");

    Learner.Draft draft = learn(null);

    assertThat(Drafts.load(draft.yaml()).allowRules()).isEmpty();
    assertThat(String.join("\n", draft.notes()))
        .contains("skipped 5: the host is a private", "rule_expired (api.test)", "a CONNECT");
  }

  @Test
  void wildcardDoesNotUndoADenyRule() throws Exception {
    for (int i = 0; i < 10; i++) {
      log.wanted("GET", "/files/name" + i);
    }
    log.wanted("GET", "/later");
    log.add("deny denied_by_rule", "GET", "api.test", "/files/secret");
    log.add("deny denied_by_rule", "GET", "api.test", "/later");

    Policy policy = Drafts.load(learn(null).yaml());

    assertThat(allows(policy, "GET", "/files/other")).isTrue();
    assertThat(allows(policy, "GET", "/files/secret")).isFalse();
    assertThat(allows(policy, "GET", "/later")).isFalse();

    log.add("deny denied_by_rule", "GET", "api.test", "/files/secret*");
    assertThat(Drafts.load(learn(null).yaml()).allowRules()).isEmpty();
  }

  @Test
  void givenPolicyLeavesOutWhatItAllowsOrDenies() throws Exception {
    List.of("/has", "/never", "/new").forEach(path -> log.wanted("GET", path));
    PolicySet given =
        log.policy(
            "p",
            "allow: [{host: api.test, paths: [/has]}]\ndeny: [{host: api.test, paths: [/never]}]");

    assertThat(paths(Drafts.load(learn(given).yaml()), "GET")).containsExactly("/new");
  }

  @Test
  void draftAllowsEveryRecordThatItCounts() throws Exception {
    List<String> forms =
        List.of("%d", "n%d", "n%d", "a%%2Fb%d", "a%%20%d", "a;v=%d", "\u00e9%d", "a\\%d");
    Random random = new Random(1);
    for (int i = 0; i < 1200; i++) {
      int host = random.nextInt(40);
      StringBuilder path = new StringBuilder();
      for (int depth = random.nextInt(3); depth >= 0; depth--) {
        String form = forms.get(random.nextInt(1 + host % forms.size()));
        path.append('/').append(form.formatted(random.nextInt(1 + host)));
      }
      String method = i % 5 == 0 ? "POST" : "GET";
      log.add(
          "deny host_not_allowed", method, "h" + host + ".test", path + (i % 7 == 0 ? "/" : ""));
    }

    Learner.Draft draft = learn(null);
    Policy policy = Drafts.load(draft.yaml());

    assertThat(draft.yaml()).contains("from 1200 requests");
    assertThat(log.entries()).allMatch(entry -> allows(policy, requireNonNull(Requests.of(entry))));
  }

  @Test
  void tooManyHostsAreCountedAndNotKept() throws Exception {
    for (int i = 0; i < 5010; i++) {
      log.add(i < 5000 ? "deny denied_by_rule" : "deny host_not_allowed", "GET", i + ".test", "/");
    }

    assertThat(learn(null).notes()).anyMatch(note -> note.startsWith("skipped 10: too many"));
  }

  private Learner.Draft learn(@Nullable PolicySet given) throws Exception {
    Learner learner = new Learner(given, Instant.EPOCH);
    for (Entry entry : log.entries()) {
      learner.add(entry);
    }
    return learner.finish();
  }

  private static List<String> paths(Policy policy, String method) {
    return policy.allowRules().stream()
        .filter(rule -> rule.selector().methods().contains(method))
        .flatMap(rule -> rule.selector().paths().stream().map(Object::toString))
        .toList();
  }

  private static boolean allows(Policy policy, String method, String path) {
    Request request = requireNonNull(Requests.of(method, "https", "api.test", 443, path));
    return allows(policy, request);
  }

  @Test
  void noTunnelIsDraftedAndTheNotesSaySo() throws Exception {
    log.connect("would_deny host_not_allowed", "ssh.test");

    Learner.Draft draft = learn(null);

    assertThat(Drafts.load(draft.yaml()).allowRules()).isEmpty();
    assertThat(draft.notes()).singleElement().asString().contains("needs a tunnel", "ssh.test");
  }

  private static boolean allows(Policy draft, Request request) {
    return Authorizer.authorize(draft, RequestFacts.of(request), Instant.EPOCH).granted() != null;
  }
}
