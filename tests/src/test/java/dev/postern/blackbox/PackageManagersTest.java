package dev.postern.blackbox;

import static dev.postern.kit.Packages.GREETING;
import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Head;
import dev.postern.kit.IsolatedShell;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Packages;
import dev.postern.kit.Postern;
import dev.postern.kit.Recipes;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.Tools;
import dev.postern.kit.Workstation;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each tool has only {@code postern env}, with a proxy password, and no other way out. */
class PackageManagersTest {
  private static final Recipes PAGE = new Recipes("docs/guides/clients.md");
  private static final String TOKEN = "mirror-token-0123456789";

  /** Keeps apt away from the machine's sources, state and settings for proxies. */
  private static final String APT =
      """
      mkdir -p lists/partial cache none
      echo "deb [trusted=yes] $1 ./" >sources.list
      own="-o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=$PWD/none
        -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/cache"
      apt-get $own --error-on=any update
      apt-get $own download greeting
      cat greeting*.deb
      """;

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin mirror = lab.origin("mirror.test", HTTP_1);
  static final Packages packages = new Packages(lab, mirror);
  static IsolatedShell shell;
  static Setup setup;

  @BeforeAll
  static void start() {
    setup =
        lab.postern(
                """
                allow:
                  - {preset: npm, host: '%s/npm', private: [127.0.0.1/32], credential: key}
                  - {preset: pip, host: '%1$s/pip', private: [127.0.0.1/32], credential: key}
                  - {preset: maven, host: '%1$s/maven', private: [127.0.0.1/32], credential: key}
                  - {%s, paths: [/web/**], credential: key}
                %s""",
                mirror.authority(), mirror.rule(), Workstation.CREDENTIALS)
            .env("KEY", TOKEN)
            .config("clients", IsolatedShell.onlyPassword("0123456789abcdef"));
    Postern postern = setup.start();
    shell = new IsolatedShell(lab, setup, postern, "agent:0123456789abcdef@");
    packages.npm();
    packages.wheel("/pip");
    packages.artifact("test.acme", "greeting", "1.0");
    packages.deb("/web/apt");
  }

  @ParameterizedTest
  @CsvSource({
    "yarn, yarn add @acme/greeting",
    "pnpm, pnpm add @acme/greeting",
    "bun, bun add @acme/greeting",
    "deno, deno add npm:@acme/greeting"
  })
  void installsAnNpmPackage(String program, String command) {
    Tools.require(program);
    String script =
        """
        echo '{}' >package.json; touch yarn.lock
        echo "registry=$1" >.npmrc
        printf '%s\\n' "npmRegistryServer: $1" 'nodeLinker: node-modules' >.yarnrc.yml
        $2
        node -p 'require("@acme/greeting")'
        """;

    assertFetches(script, mirror.url("/npm/"), command);
  }

  @Test
  void yarnReachesTheSandboxsOwnRegistryWithTheLineOfTheManual() {
    Tools.require("yarn");
    Origin own = lab.plainOrigin("own.test");
    new Packages(lab, own).npm();
    shell.network().serve(own, "127.0.0.1", 4873);
    String script =
        """
        echo '{}' >package.json; touch yarn.lock
        printf '%s\\n' 'npmRegistryServer: http://localhost:4873/npm' 'unsafeHttpWhitelist: [localhost]' "$1" >.yarnrc.yml
        yarn npm info @acme/greeting --fields version
        """;

    assertThat(shell.clientScript(script, PAGE.span("networkSettings")).output()).contains("1.0.0");
  }

  @Test
  void corepackFetchesAPackageManager() {
    packages.serve("/npm/pnpm/1.0.0", "application/json", "{}");

    shell
        .clientScript("corepack install -g pnpm@1.0.0")
        .env("COREPACK_NPM_REGISTRY", mirror.url("/npm"))
        .run();

    assertCarried(mirror.requests().stream().filter(r -> r.target().contains("/pnpm")).toList());
  }

  @Test
  void aptDownloadsOverHttps() {
    Tools.require("apt-get");

    assertFetches(APT, mirror.url("/web/apt/"));
  }

  @Test
  void gradleResolvesAJarAndItsWrapperDownloads() {
    Tools.require("gradle");
    Path build =
        lab.file(
            "build.gradle",
            """
            repositories { maven { url = '%s' } }
            configurations { greeting }
            dependencies { greeting 'test.acme:greeting:1.0' }
            println zipTree(configurations.greeting.singleFile).singleFile.text
            wrapper { distributionUrl = '%s'; validateDistributionUrl = false }
            """
                .formatted(mirror.url("/maven"), mirror.url("/web/gradle.zip")));
    String script =
        """
        export GRADLE_USER_HOME=$PWD/home
        cp "$1" .; touch settings.gradle
        gradle --no-daemon wrapper
        ./gradlew || echo 'what the mirror sent is no distribution'
        """;

    Running gradle = assertFetches(script, build);

    assertThat(mirror.targets()).contains("/web/gradle.zip");
    assertThat(gradle.stdout() + gradle.stderr()).doesNotContain("0123456789abcdef");
  }

  @Test
  void poetryInstallsAWheel() {
    Tools.require("poetry");
    String script =
        """
        printf '%s\\n' '[project]' 'name = "app"' 'requires-python = ">=3.9"' '[tool.poetry]' 'package-mode = false' >pyproject.toml
        poetry source add mirror "$1"
        poetry add greeting
        poetry run python -c 'import greeting; print(greeting.TEXT)'
        """;

    assertFetches(script, mirror.url("/pip/simple"));
  }

  @Test
  void httpxGets() {
    packages.serve("/web/httpx", "text/plain", GREETING);

    assertFetches(
        "\"$1\" -c 'import httpx, sys; print(httpx.get(sys.argv[1]).text)' \"$2\"",
        Tools.require("httpx").resolveSibling("python"),
        mirror.url("/web/httpx"));
  }

  @Test
  void micromambaReadsAChannel() {
    Tools.require("micromamba");
    packages.serve("/web/conda/", "application/json", "{}");
    mirror.on(
        "/web/conda/noarch/repodata.json.zst",
        (request, exchange) -> exchange.respond(404, "Content-Length: 0").end());
    mirror.on(
        "/web/conda/noarch/repodata_shards",
        (request, exchange) -> exchange.respond(404, "Content-Length: 0").end());
    packages.serve(
        "/web/conda/noarch/repodata.json",
        "application/json",
        """
        {"packages": {"greeting-1.0-0.tar.bz2": {"name": "greeting", "version": "1.0", "build": "0",
          "build_number": 0, "depends": [], "license": "%s"}}}
        """
            .formatted(GREETING));

    assertFetches(
        "micromamba search --no-rc -r root --override-channels -c \"$1\" greeting",
        mirror.url("/web/conda[noarch]"));
  }

  @Test
  void gitLfsFetchesAnObject() {
    Tools.require("git-lfs");
    packages.lfsObject("/web/lfs");
    String script =
        """
        git init -q; git config lfs.url "$1"
        printf %s "$2" >file; git lfs pointer --file file >pointer
        git lfs smudge <pointer
        """;

    assertFetches(script, mirror.url("/web/lfs"), GREETING);
  }

  private static Running assertFetches(String script, Object... arguments) {
    int earlier = mirror.requests().size();

    Running tool = shell.clientScript(script, arguments).run();

    assertThat(tool.exitStatus()).as(tool.stdout() + tool.stderr()).isZero();
    assertThat(tool.stdout()).contains(GREETING);
    assertCarried(mirror.requests().stream().skip(earlier).toList());
    return tool;
  }

  private static void assertCarried(List<Head> requests) {
    assertThat(requests)
        .isNotEmpty()
        .allSatisfy(head -> assertThat(head.all("Authorization")).containsOnly("Bearer " + TOKEN));
  }
}
