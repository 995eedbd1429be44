package dev.postern.core.policy;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tests do the polling, so a wait is a count of polls. */
class PolicyWatcherTest {
  private static final String BROKEN = "allow: [";
  private static final String GUARDED = "allow: [a.test]\ndeny: [{host: a.test, paths: [/x]}]\n";

  @TempDir Path root;
  private Path folder;
  private PolicyWatcher watcher;
  private volatile PolicySet policies;
  private final List<String> events = new CopyOnWriteArrayList<>();

  @BeforeEach
  void makeFolder() throws IOException {
    folder = Files.createDirectory(root.resolve("policies"));
  }

  @AfterEach
  void close() {
    watcher.close();
  }

  @Test
  void followsAConfigMapSwap() throws Exception {
    mount("one");
    Files.createSymbolicLink(folder.resolve("p.yaml"), Path.of("..data/p.yaml"));
    watcher = new PolicyWatcher(folder, null, this::note);
    assertThat(watcher.loadFirst().policies().find("one")).isNotNull();
    watcher.start(ReloadGuard.NONE);
    mount("two");
    await().untilAsserted(() -> assertThat(events).containsExactly("loaded two", "gone one"));
  }

  @Test
  void reportsEachBadEditOnceAndThenRecoversWithoutParsingAgain() throws Exception {
    start("a", "");
    Policy good = policies.find("a");
    replace("a", "x: 1\n");
    assertThat(after(30)).containsExactly("failed a.yaml");
    replace("a", "x: 2\n");
    assertThat(after(30)).containsExactly("failed a.yaml");
    replace("a", "");
    assertThat(after(30)).containsExactly("loaded a");
    assertThat(policies.find("a")).isSameAs(good);
  }

  @Test
  void brokenFileHoldsBackOnlyItselfAndAnUnchangedOneIsNoNews() throws Exception {
    start("a", GUARDED, "b", GUARDED, "c", GUARDED);
    PolicySet before = policies;
    replace("a", BROKEN);
    replace("b", "");
    replace("c", GUARDED);
    assertThat(after(2)).containsExactly("loaded b", "failed a.yaml");
    assertThat(policies.find("a")).isSameAs(before.find("a"));
    assertThat(policies.find("b").allowRules()).isEmpty();
    assertThat(policies.find("c")).isSameAs(before.find("c"));
  }

  @Test
  void fileThatCannotBeReadKeepsItsPolicyAndBlocksNothing() throws Exception {
    start("a", "", "b", "");
    Files.move(
        Files.createSymbolicLink(root.resolve("link"), Path.of("nowhere")), file("a"), ATOMIC_MOVE);
    assertThat(new ProcessBuilder("mkfifo", file("pipe").toString()).start().waitFor()).isZero();
    replace("b", GUARDED);
    assertThat(after(2)).containsExactly("loaded b", "failed a.yaml", "failed pipe.yaml");
    assertThat(policies.find("a")).isNotNull();
  }

  @Test
  void deletingAFileWithdrawsItsPolicyEvenIfItIsTheLast() throws Exception {
    start("a", "", "b", "");
    Files.delete(file("a"));
    assertThat(after(2)).containsExactly("gone a");
    Files.delete(file("b"));
    assertThat(after(30)).containsExactly("failed policies", "gone b");
    assertThat(policies.find(null)).isNull();
    replace("b", "");
    assertThat(after(2)).containsExactly("loaded b");
    assertThat(policies.unloaded()).isEmpty();
  }

  @Test
  void folderThatVanishesKeepsItsPolicies() throws Exception {
    start("a", "");
    Files.move(folder, root.resolve("away"));
    assertThat(after(30)).containsExactlyInAnyOrder("failed a.yaml", "failed policies");
    assertThat(policies.find(null)).isNotNull();
    Files.move(root.resolve("away"), folder);
    assertThat(after(30)).containsExactly("loaded a");
  }

  @Test
  void renamedFileKeepsItsPolicyInForce() throws Exception {
    start("a", "name: kept\n");
    Files.move(file("a"), file("z"));
    assertThat(after(30)).containsExactly("loaded kept");
    assertThat(policies.find(null)).isNotNull();
  }

  @Test
  void nameStaysWithTheFileThatHasIt() throws Exception {
    start("b", "", "c", "");
    replace("a", "name: b\n");
    replace("c", "name: b\n");
    replace("b", GUARDED);
    assertThat(after(2)).containsExactly("loaded b", "failed a.yaml", "failed c.yaml");
    assertThat(policies.find("b").source().fileName()).isEqualTo("b.yaml");
    assertThat(policies.find("c")).isNotNull();

    Files.delete(file("b"));
    Files.delete(file("c"));
    assertThat(after(2)).containsExactly("loaded b", "gone c");
    assertThat(policies.find("b").source().fileName()).isEqualTo("a.yaml");
  }

  @Test
  void twoFilesMaySwapTheirNames() throws Exception {
    start("a", "", "b", "");
    replace("a", "name: b\n");
    replace("b", "name: a\n");
    assertThat(after(2)).containsExactly("loaded b", "loaded a");
  }

  @ParameterizedTest
  @ValueSource(strings = {"name: x\n", "name: x\ntypo: 1\n"})
  void nameThatTwoFilesClaimAtAStartIsGivenToNeither(String second) throws Exception {
    start("a", "name: x\n", "b", second, "c", "");
    assertThat(policies.all()).extracting(Policy::name).containsExactly("c");
    assertThat(policies.failedToLoad("x")).isTrue();
  }

  @Test
  void brokenNeighbourNeitherMakesNorUnmakesTheOnlyPolicy() throws Exception {
    start("a", "");
    replace("b", BROKEN);
    after(2);
    assertThat(policies.find(null).name()).isEqualTo("a");

    Files.delete(file("a"));
    replace("c", "");
    after(2);
    assertThat(policies.all()).hasSize(1);
    assertThat(policies.find(null)).isNull();
  }

  @Test
  void startWithNoGoodPolicyIsAnError() {
    assertThatThrownBy(this::start).hasMessageContaining("holds no policy");
    assertThatThrownBy(() -> start("a", BROKEN, "b", "x: 1\n"))
        .hasMessageContainingAll("a.yaml:", "b.yaml:2");
  }

  @Test
  void fileThatIsStillBeingWrittenDelaysNoOther() throws Exception {
    start("a", GUARDED, "b", GUARDED);
    Files.writeString(file("a"), "version: 1\nallow: [a.test]\n");
    replace("b", "allow: [a.test]\n");
    assertThat(after(2)).containsExactly("loaded b");
    assertThat(after(18)).isEmpty();
    assertThat(after(1)).containsExactly("loaded a");
  }

  @Test
  void writerThatIsAlwaysCaughtAtTheSamePlaceIsNotTakenToHaveFinished() throws Exception {
    start("a", GUARDED);
    for (int save = 0; save < 10; save++) {
      Files.writeString(file("a"), "version: 1\nallow: [a.test]\n");
      Files.setLastModifiedTime(file("a"), FileTime.fromMillis(save));
      assertThat(after(4)).isEmpty();
    }
  }

  @Test
  void noCutOfASaveLoadsWithinAPauseOfTwoSecondsUnlessItOnlyNarrows() throws Exception {
    String old = "allow:\n  - host: a.test\n    methods: [GET]\ndeny:\n  - host: b.test\n";
    String next =
        """
        version: 1
        deny:
          - host: b.test
        allow:
          - host: c.test
            paths:
              - /repos/*/issues
            rate: 1/s
          - host: a.test
            methods: [GET]
        """;
    for (int cut = 0; cut < next.length(); cut++) {
      start("a", old);
      Files.writeString(file("a"), next.substring(0, cut));
      after(8);
      assertThat(policies.find("a").denyRules()).as("cut at %d", cut).hasSize(1);
      assertThat(policies.find("a").allowRules())
          .as("cut at %d", cut)
          .allMatch(rule -> rule.name().equals("a.test GET"));
    }
  }

  @Test
  void fileThatIsWrittenAnewBehindALinkWaitsForItsDenyRules() throws Exception {
    Path repo = Files.createDirectory(root.resolve("repo"));
    Path real = Files.writeString(repo.resolve("a.yaml"), "version: 1\n" + GUARDED);
    Files.createSymbolicLink(file("a"), real);
    start();
    after(4);

    Files.move(real, repo.resolve("a.yaml~"));
    Files.writeString(real, "version: 1\nallow: [a.test]\n");
    after(8);

    assertThat(policies.find("a").denyRules()).isNotEmpty();
  }

  @Test
  void brokenDraftOfAPolicyDoesNotKeepItFromLoading() throws Exception {
    start("a", "name: a\n" + GUARDED, "draft", "name: a\nalow: []\n");

    assertThat(policies.find("a").denyRules()).isNotEmpty();
  }

  @Test
  void anEditThatBreaksExtendsHoldsBackOnlyItself() throws Exception {
    start("base", GUARDED, "team", "extends: base\n", "other", "");
    Policy team = policies.find("team");

    replace("base", "extends: team\n");
    replace("other", "extends: later\n");
    assertThat(after(2)).containsExactly("failed base.yaml", "failed other.yaml");
    assertThat(policies.find("team")).isSameAs(team);

    replace("later", GUARDED);
    assertThat(after(2)).containsExactly("loaded later", "loaded other");
    assertThat(policies.find("other").denyRules()).hasSize(1);

    replace("team", "extends: base\ndeny: b.test\n");
    assertThat(after(2)).containsExactly("loaded team");
  }

  @Test
  void besideASingleFileAParentLoadsAsQuicklyAndAGuardLetsItGainADenyRule() throws Exception {
    replace("team", "");
    replace("base", "allow: a.test\n");
    watcher = new PolicyWatcher(file("team"), null, this::note);
    watcher.loadFirst();

    replace("team", "extends: base\n");
    assertThat(after(2)).containsExactly("loaded base", "loaded team");

    watcher.guardWith((file, edited, mayWiden) -> Optional.of("no").filter(why -> mayWiden));
    replace("base", GUARDED);
    assertThat(after(2)).containsExactly("loaded base", "loaded team");
    replace("base", "deny: [{host: a.test, paths: [/x]}]\n");
    assertThat(after(2)).containsExactly("failed base.yaml");
  }

  @Test
  void aPolicyFollowsItsParentAndIsOutOfForceWithoutIt() throws Exception {
    start("base", "", "mid", "extends: base\n", "team", "extends: mid\n");
    String hash = policies.find("team").hash();

    replace("base", GUARDED);
    assertThat(after(2)).containsExactly("loaded base", "loaded mid", "loaded team");
    assertThat(policies.find("team").hash()).isNotEqualTo(hash);

    Files.delete(file("base"));
    assertThat(after(2)).contains("gone mid", "gone team", "failed team.yaml");
    replace("base", GUARDED);
    assertThat(after(2)).containsExactly("loaded base", "loaded mid", "loaded team");
  }

  @Test
  void aSaveInPlaceThatLosesExtendsWaitsAsOneThatLosesADenyRule() throws Exception {
    start("base", GUARDED, "team", "allow: [b.test]\nextends: base\n");

    Files.writeString(file("team"), "version: 1\nallow: [b.test]\n");

    assertThat(after(16)).isEmpty();
  }

  private void start(String... namesAndRules) throws IOException, Misconfigured {
    for (int i = 0; i < namesAndRules.length; i += 2) {
      replace(namesAndRules[i], namesAndRules[i + 1]);
    }
    if (watcher != null) {
      watcher.close();
    }
    watcher = new PolicyWatcher(folder, null, this::note);
    policies = watcher.loadFirst().policies();
  }

  private Path file(String name) {
    return folder.resolve(name + ".yaml");
  }

  private void replace(String name, String rules) throws IOException {
    Path next = Files.writeString(root.resolve("next"), "version: 1\n" + rules);
    Files.move(next, file(name), ATOMIC_MOVE);
  }

  private List<String> after(int polls) {
    events.clear();
    for (int i = 0; i < polls; i++) {
      watcher.poll();
    }
    return new ArrayList<>(events);
  }

  private void note(PolicyChange change) {
    policies = change.policies();
    change.loaded().forEach(policy -> events.add("loaded " + policy.name()));
    change.failed().forEach(text -> events.add("failed " + text.replaceAll("(?s)^[^:]*/|:.*", "")));
    change.withdrawn().forEach(policy -> events.add("gone " + policy.name()));
  }

  private void mount(String name) throws IOException {
    Path version = Files.createDirectory(folder.resolve(".." + name));
    Files.writeString(version.resolve("p.yaml"), "version: 1\nname: " + name + "\n");
    Files.move(
        Files.createSymbolicLink(folder.resolve("..tmp"), version.getFileName()),
        folder.resolve("..data"),
        ATOMIC_MOVE);
  }
}
