package dev.postern.tools.policy.advice;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicySet;
import dev.postern.tools.audit.review.Entry;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReplayTest {
  private static final String CREDENTIALS =
      "\ncredentials: {one: {fromEnv: ONE, inject: bearer}, two: {fromEnv: TWO, inject: bearer}}";

  private final Records log;

  ReplayTest(@TempDir Path folder) {
    log = new Records(folder);
  }

  @Test
  void changesAreGroupedAndCounted() throws Exception {
    log.wanted("GET", "/a\"");
    log.wanted("GET", "/b\u009b");
    log.wanted("PUT", "/");
    log.add("allow", "GET", "key.test", "/").put("rule", "r").put("credential", "one");
    log.add("allow", "PUT", "key.test", "/").put("rule", "r").put("bytes_up", 17);
    String rules =
        "allow: [{host: api.test, methods: [GET]}, {host: key.test, credential: two, maxUpload: 16}]";

    Changes changes = replay(log.policy("next", rules + CREDENTIALS), null);

    assertThat(changes.isClean()).isFalse();
    assertThat(changes.json()).containsEntry("newly_allowed", 2L).containsEntry("newly_denied", 2L);
    assertThat(changes.lines().stream().map(String::strip))
        .containsSubsequence(
            "2  GET api.test:443  would_deny -> allow",
            "/b\\u009b",
            "1  PUT api.test:443  would_deny -> deny method_not_allowed",
            "1  PUT key.test:443  allow -> deny upload_too_large",
            "1  GET key.test:443  allow with one -> allow with two",
            "Replayed 5: 5 would change.");
  }

  @Test
  void laterRefusalsAreNoChangeUntilTheirBoundIsLifted() throws Exception {
    for (String reason : "rate_limited upload_too_large git_ref_not_allowed".split(" ", -1)) {
      log.add("deny " + reason, "POST", "api.test", "/").put("rule", "r");
    }
    log.add("deny private_address", "GET", "api.test", "/").put("rule", "r");
    log.add("allow", "GET", "mine.test", "/").put("rule", "postern/allow mine.test");
    String top = "delegate: ['*']\n";
    String bounded = "allow: [{host: api.test, rate: 1/h, maxUpload: 1, git: {push: []}}]";

    assertThat(replay(log.policy("agent", top + bounded), null).isClean()).isTrue();
    assertThat(replay(log.policy("agent", "allow: [api.test]"), null).json())
        .containsEntry("newly_allowed", 3L)
        .containsEntry("newly_denied", 1L);
  }

  @Test
  void expiryIsJudgedWhenTheRequestBeganUnlessAskedOtherwise() throws Exception {
    log.add("allow", "GET", "api.test", "/").put("rule", "r").put("duration_ms", 11 * 3_600_000);
    PolicySet policy = log.policy("agent", "allow: [{host: api.test, expires: 2019-12-31}]");

    assertThat(replay(policy, null).isClean()).isTrue();
    assertThat(replay(policy, Instant.parse("2020-01-01T00:00:00Z")).isClean()).isFalse();
  }

  @Test
  void recordsOfOtherPoliciesAreLeftOutIfAnyHasThisName() throws Exception {
    log.add("allow", "GET", "other.test", "/").put("rule", "r").put("policy", "other");
    log.add("allow", "GET", "api.test", "/").put("rule", "r");

    assertThat(replay(log.policy("agent", "allow: [api.test]"), null).lines())
        .containsExactly(
            "Not replayed: 1, decided by a policy of another name.", "Replayed 1: no change.");
    assertThat(replay(log.policy("renamed", "allow: [api.test]"), null).json())
        .containsEntry("newly_denied", 1L);
  }

  @Test
  void replayingNothingIsNoAllClear() throws Exception {
    log.wanted("GET", "/" + "x".repeat(4095));

    Changes changes = replay(log.policy("agent", "allow: [api.test]"), null);

    assertThat(changes.isClean()).isFalse();
    assertThat(changes.lines()).contains("Not replayed: 1, the log cut its path short.");
  }

  private Changes replay(PolicySet policies, @Nullable Instant today) throws Exception {
    Replay replay = new Replay(policies, today);
    for (Entry entry : log.entries()) {
      replay.add(entry, "");
    }
    return replay.finish();
  }

  @Test
  void tunnelsAreJudgedAsTunnels() throws Exception {
    log.connect("allow", "db.test").put("rule", "r").put("tunnel", true).put("bytes_up", 17);
    log.connect("deny host_not_allowed", "ssh.test");
    String tunnel = "{host: db.test, tunnel: true";

    assertThat(replay(log.policy("agent", "allow: [" + tunnel + "}]"), null).lines())
        .contains("Replayed 1: no change.");
    for (String rules :
        List.of(
            "db.test",
            "{host: db.test, methods: GET}, " + tunnel + "}",
            tunnel + ", maxUpload: 16}",
            tunnel + ", expires: 2019-01-01}")) {
      assertThat(replay(log.policy("agent", "allow: [" + rules + "]"), null).json())
          .as(rules)
          .containsEntry("newly_denied", 1L);
    }
    assertThat(replay(log.policy("agent", "allow: [{host: '*.test', tunnel: true}]"), null).json())
        .containsEntry("newly_allowed", 1L)
        .containsEntry("unchanged", 1L);
  }

  @Test
  void recordedRefsAreHeldToTheNewPatterns() throws Exception {
    log.add("allow", "POST", "git.test", "/a/git-receive-pack")
        .put("rule", "r")
        .putArray("refs")
        .add("refs/heads/fix");
    String rule = "allow: [{host: git.test, git: {push: [refs/heads/%s]}}]";

    assertThat(replay(log.policy("agent", rule.formatted("*")), null).isClean()).isTrue();
    assertThat(replay(log.policy("agent", rule.formatted("agent/**")), null).json())
        .containsEntry("newly_denied", 1L);
  }

  @Test
  void recordedOperationsAreHeldToTheNewRuleAsFarAsTheLogShowsThem() throws Exception {
    for (String tool : List.of("read", "delete", "comment")) {
      ObjectNode record =
          log.add("allow", "POST", "mcp.test", "/").put("rule", "r").put("bytes_up", 9);
      record.putArray("operations").add(tool);
      record.putArray("operation_types").add("tool");
    }
    log.add("allow", "POST", "mcp.test", "/unread").put("rule", "r").put("bytes_up", 9);
    log.add("deny operation_not_allowed", "POST", "llm.test", "/")
        .put("rule", "r")
        .put("model", "m");
    String rules =
        "allow: [{host: mcp.test, mcp: {tools: [read, {name: comment, arguments: {a: b}}]}},"
            + " {host: llm.test, llm: {api: openai, models: m}}]";

    assertThat(replay(log.policy("agent", rules), null).json())
        .containsEntry("unchanged", 1L)
        .containsEntry("newly_denied", 1L)
        .containsEntry("newly_allowed", 1L);
  }
}
