package dev.postern.core.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.refusal.Misconfigured;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.statistics.Statistics;
import org.jspecify.annotations.Nullable;

/** Holds the decision on dot segments and stray percent signs against a model of servers. */
class PathReadingPropertiesTest {
  private static final String SEED = "3128";

  /** What one server of a chain may do to a path before it hands the path on. */
  private static final List<UnaryOperator<String>> STEPS =
      List.of(
          path -> path.replace("%2e", ".").replace("%2f", "/").replace("%3f", "?"),
          path -> path.replace("%25", "%"),
          path -> path.replaceAll("%(?!\\p{XDigit}{2})", ""),
          path -> path.replace('\\', '/'),
          path -> path.replaceAll(";[^/]*", ""),
          path -> path.replaceAll("\\?.*", ""),
          path -> path.replaceAll("/+", "/"),
          path -> path.replaceAll("/\\.(?=/)", ""),
          PathReadingPropertiesTest::resolve);

  @Provide
  Arbitrary<String> dotted() {
    Arbitrary<String> slash = Arbitraries.of("/", "/", "/", "/", "/", "/", "%2f", "\\", "//");
    Arbitrary<String> name =
        Arbitraries.of(
            "a", "a", "b", "b", "c", "c", ".", "..", "..", "%2e%2e", "%252e.", "..;x", ";x", "b;x",
            "c%3f", "b%3fx", "5%-", "b%", ".%.");
    return slash
        .flatMap(before -> name.map(after -> before + after))
        .list()
        .ofMinSize(1)
        .ofMaxSize(6)
        .map(parts -> "/a" + String.join("", parts))
        .filter(path -> path.contains(".") || path.contains("%2e"));
  }

  @Provide
  Arbitrary<String> pattern() {
    return Arbitraries.of("/a", "/a", "/b", "/c", "/*", "/**")
        .list()
        .ofMinSize(1)
        .ofMaxSize(3)
        .map(parts -> String.join("", parts));
  }

  @Provide
  Arbitrary<String> grant() {
    return Arbitraries.of(
        "methods: [GET, POST]",
        "credential: key",
        "private: [10.0.0.0/8]",
        "foreign: deny",
        "maxUpload: 1",
        "expires: 1960-01-01",
        "git: {push: []}");
  }

  @Property(seed = SEED, tries = 5000)
  void whatPassesGetsTheSameGrantHoweverItIsRead(
      @ForAll("dotted") String path,
      @ForAll("pattern") String denied,
      @ForAll("pattern") String first,
      @ForAll("grant") String firstGrant,
      @ForAll("pattern") String second,
      @ForAll("grant") String secondGrant,
      @ForAll boolean rest)
      throws Misconfigured {
    Policy policy =
        Policies.policy(
            """
            allow:
              - {name: first, host: a.test, paths: ['%s'], %s}
              - {name: second, host: a.test, paths: ['%s/**'], %s}
              - %s
            deny: [{host: a.test, paths: ['/a%s']}]
            credentials: {key: {fromEnv: KEY, inject: bearer}}
            """
                .formatted(
                    first, firstGrant, second, secondGrant, rest ? "a.test" : "b.test", denied));
    Rule granted = decide(policy, path).granted();

    Statistics.collect(granted != null);
    Statistics.coverage(coverage -> coverage.check(true).percentage(share -> share > 10));
    for (String reading : granted == null ? Set.<String>of() : readings(path)) {
      if (reading.matches("(/[abc])+/?|/")) {
        assertThat(grantOf(decide(policy, reading).granted()))
            .as("read as %s", reading)
            .isEqualTo(grantOf(granted));
      }
    }
  }

  @Example
  void rulesThatGrantAlikeLeaveNoDoubt() throws Misconfigured {
    Policy policy = Policies.policy("allow: [{host: a.test, paths: [/a/**]}, a.test]");

    assertThat(decide(policy, "/b/../a/x").granted()).isNotNull();
  }

  @Example
  void noSpellingGetsAPushPastAGitRule() throws Misconfigured {
    Policy policy =
        Policies.policy("allow: [{host: a.test, paths: [/r/**], git: {push: []}}, a.test]");

    assertThat(
            List.of(
                "/r/./git-receive-pack",
                "/x/../r/git-receive-pack",
                "/r/git-receive-pack/x/..",
                "/r/git-%receive-pack"))
        .allMatch(
            path ->
                Authorizer.authorizeUrl(policy, "POST", "https://a.test" + path, Instant.EPOCH)
                    .isDenied());
  }

  @Property(seed = SEED)
  void withNoRuleAboutPathsEveryPathPasses(@ForAll("dotted") String path) throws Misconfigured {
    assertThat(decide(Policies.policy("allow: [a.test]"), path).granted()).isNotNull();
  }

  @Property(seed = SEED)
  void aKeyThatCannotLeaveItsFolderPasses(@ForAll("dotted") String key) throws Misconfigured {
    Policy policy =
        Policies.policy(
            """
            allow: [{host: a.test, paths: [/other/**]}, {host: a.test, paths: [/bucket/**]}]
            deny: [{host: a.test, paths: [/bucket/secret/**]}]
            """);

    assertThat(decide(policy, "/bucket" + "/deep".repeat(5) + key).granted()).isNotNull();
  }

  @Example
  void aHostWithThousandsOfPatternsRefusesDotSegments() throws Misconfigured {
    String paths = IntStream.range(0, 2000).mapToObj(i -> "/p" + i + "/**").collect(joining(","));
    Policy policy = Policies.policy("allow: [{host: a.test, paths: [" + paths + "]}]");

    assertThat(decide(policy, "/p1/./x").refusal()).hasMessageContaining("too many rules");
  }

  private static Decision decide(Policy policy, String path) {
    return Authorizer.authorizeUrl(policy, "GET", "https://a.test" + path, Instant.EPOCH);
  }

  private static List<?> grantOf(@Nullable Rule rule) {
    return rule == null
        ? List.of()
        : Arrays.asList(
            rule.credential(), rule.privateRanges(), rule.foreignSetting(), rule.bounds());
  }

  private static Set<String> readings(String path) {
    Set<String> all = new HashSet<>(Set.of(path));
    Deque<String> waiting = new ArrayDeque<>(all);
    while (!waiting.isEmpty()) {
      String next = waiting.pop();
      STEPS.stream().map(step -> step.apply(next)).filter(all::add).forEach(waiting::push);
    }
    return all;
  }

  /** RFC 3986, section 5.2.4. */
  private static String resolve(String path) {
    Deque<String> kept = new ArrayDeque<>();
    for (String segment : path.substring(1).split("/", -1)) {
      if (segment.equals("..")) {
        kept.pollLast();
      } else if (!segment.equals(".")) {
        kept.add(segment);
      }
    }
    if (path.endsWith("/.") || path.endsWith("/..")) {
      kept.add("");
    }
    return "/" + String.join("/", kept);
  }
}
