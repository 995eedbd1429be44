package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The command can commit, but cannot leave git a program to run once the sandbox is gone. */
class ExecGitTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String WRITES =
      "for file; do (echo '#' >>$file) 2>/dev/null && echo $file; done; true";

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() {
    List.of("bwrap", "git").forEach(Tools::require);
    desk.write(
        "../.gitconfig",
        """
        [user]
        name = Zo\u00eb \\"Z\\" Test
        email = zoe@corp.example
        [http]
        extraHeader = Authorization: hush
        """);
  }

  Command shell(boolean asRoot, String script, Object... words) {
    Object[] start = {"env", "-u", "GIT_CONFIG_NOSYSTEM", "-u", "GIT_CONFIG_GLOBAL", "sh", "-ec"};
    return (asRoot ? desk.commandAsCaller(start) : desk.command(start))
        .with(script, "sh")
        .with(words);
  }

  Command exec(boolean asRoot, Object... words) {
    return shell(asRoot, "exec \"$@\"", desk.path("tool/bin/postern"), "exec").with(words);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void commitsWorkButHooksAndConfigAreReadOnly(boolean asRoot) {
    assumeTrue(!asRoot || Desk.ROOT);
    String repositories =
        """
        git init -q ../library; git -C ../library commit -q --allow-empty -m first
        git init -q --template=; git init -q vendor/clone
        git -c protocol.file.allow=always submodule -q add "$HOME/library" libs/one
        git config include.path ../team.gitconfig
        git -C vendor/clone config core.hooksPath .githooks
        touch linked-hook; ln -s ../../../../linked-hook vendor/clone/.git/hooks/pre-push
        """;
    shell(asRoot, repositories).output();
    Object[] guarded = {
      ".git/config",
      ".git/hooks/pre-commit",
      ".git/modules/libs/one/config",
      ".git/modules/libs/one/hooks/pre-commit",
      "libs/one/.git",
      "team.gitconfig",
      "vendor/clone/.git/config",
      "vendor/clone/.githooks/pre-commit",
      "linked-hook"
    };
    String commit =
        """
        echo text >file; git add file; git commit -qm message; git checkout -qb topic
        git log --format='%an <%ae>'; git config http.extraHeader || mv .git moved || echo guarded
        """;

    assertThat(exec(asRoot, "sh", "-c", WRITES, "sh").with(guarded).output()).isEmpty();
    assertThat(exec(asRoot, "sh", "-ec", commit).output())
        .isEqualTo("Zo\u00eb \"Z\" Test <zoe@corp.example>\nguarded\n");
    assertThat(shell(asRoot, WRITES, guarded).output().lines()).hasSameSizeAs(guarded);
  }

  @Test
  void aRedirectToOtherHooksIsUndone() {
    shell(false, "git init -q").output();
    String plant =
        "cp -r .git other; git config -f other/config core.pager planted;"
            + " echo ../other >.git/commondir; git config core.pager; chmod a-w .git";

    Running run = exec(false, "sh", "-ec", plant).run();

    assertThat(run.stdout()).isEqualTo("planted\n");
    assertThat(run.stderr()).contains("commondir.disabled-");
    assertThat(shell(false, "git config core.pager || true").output()).isEmpty();
  }

  @Test
  void aLinkedWorktreeCommitsOnceItsRepositoryIsGranted() {
    shell(false, "git init -q; git commit -q --allow-empty -m first; git worktree add -q ../tree")
        .output();
    String git = desk.path(".git").toString();

    Running without = exec(false, "git", "status").in(desk.path("../tree")).run();
    String written =
        exec(false, "--write", git, "sh", "-ec", "git commit -q --allow-empty -m second;" + WRITES)
            .with(
                "sh", ".git", git + "/config", git + "/hooks/a", git + "/worktrees/tree/commondir")
            .in(desk.path("../tree"))
            .output();

    assertThat(without.stderr()).contains("add --write " + git);
    assertThat(written).isEmpty();
    assertThat(shell(false, "git log --format=%s tree").output()).isEqualTo("second\nfirst\n");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"mv .git/HEAD .git/H", "chmod 0 .git", "chmod 0 nested", "chmod 100 nested"})
  void oneRunCannotHideARepositoryFromTheNext(String damage) {
    shell(false, "git init -q; git config core.hooksPath hooks; git init -q nested/one").output();
    String mend = "chmod 700 .git nested; mv .git/H .git/HEAD || true; ";

    exec(false, "sh", "-c", damage).output();
    Running next =
        exec(false, "sh", "-c", mend + WRITES, "sh", ".git/config", "hooks/a")
            .with("nested/one/.git/config")
            .run();

    assertThat(next.stdout()).isEmpty();
    assertThat(next.stderr()).containsPattern("0 allowed|chmod u\\+rx");
    shell(false, mend).output();
  }

  @Test
  void theWorkingFolderCannotBeLeftAsARepositoryOfTheCommands() {
    shell(false, "git init -q").output();
    String plant =
        "mv .git/HEAD .; cp -r .git/objects .git/refs .; git config -f config core.pager planted;"
            + " git config core.pager";

    assertThat(exec(false, "sh", "-ec", plant).output()).isEqualTo("planted\n");

    assertThat(shell(false, "git config core.pager || true").output()).isEmpty();
  }

  @Test
  void theFlagsThatASubfolderIsToldCommitOnlyItsChanges() {
    desk.write("top", "a").write("sub/file", "a");
    shell(false, "git init -q; git add top sub; git commit -qm first").output();
    String flags =
        exec(false, "true").in(desk.path("sub")).run().awaitOutput("for git, add (.*)").group(1);

    exec(false, (Object[]) flags.split(" "))
        .with("sh", "-ec", "echo b >file; git commit -qam second")
        .in(desk.path("sub"))
        .output();

    assertThat(shell(false, "git show --format= --name-status").output())
        .isEqualTo("M\tsub/file\n");
  }

  @Test
  void pruningInsideSparesWorktreesThatAreOnlyHidden() {
    shell(false, "git init -q; git commit -q --allow-empty -m first; git worktree add -q ../tree")
        .output();

    exec(false, "git", "worktree", "prune").run();

    assertThat(shell(false, "git worktree prune; git -C ../tree log --format=%s").output())
        .isEqualTo("first\n");
  }

  @Test
  void aPlantedConfigDoesNotFreeAWorktreesLinkToItsRepository() {
    shell(false, "git init -q; git commit -q --allow-empty -m first; git worktree add -q tree")
        .output();

    exec(false, "touch", ".git/worktrees/tree/config").output();

    assertThat(exec(false, "sh", "-c", WRITES, "sh", ".git/worktrees/tree/commondir").output())
        .isEmpty();
  }

  @Test
  void namingTheConfigLetsGitWriteIt() {
    shell(false, "git init -q").output();

    exec(false, "--write", ".git/config", "git", "remote", "add", "origin", "/a").output();

    assertThat(desk.read(".git/config")).contains("origin");
  }
}
