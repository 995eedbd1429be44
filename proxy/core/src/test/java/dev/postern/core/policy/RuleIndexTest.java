package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The indexes only save work: every answer is that of a scan of all the host's rules. */
class RuleIndexTest {
  private static final Instant NOW = Instant.parse("2027-01-01T00:00:00Z");
  private static final String[] WORDS =
      "a a b b ab A a. a%2Fb %61 %2561 a;v=1 a%5Cb %C3%9F ss a%20 %EF%BD%81 a%3Fb git-upload-pack"
          .split(" ", -1);
  private static final String[] WILDCARDS = "* ** ** a* *b *a* a*b *%2F* *;*".split(" ", -1);

  private final Random random = new Random(20_270_101);

  @Test
  void decisionsAreThoseOfAPlainScan() throws Exception {
    Set<String> seen = new HashSet<>();
    for (int round = 0; round < 80; round++) {
      Policy policy = Policies.policy(policy());
      for (int i = 0; i < 200; i++) {
        Request request = request();
        Host host = request.authority().host();
        Decision scanned =
            policy
                .rules()
                .matchAmong(policy.allowRulesFor(host), policy.denyRulesFor(host), request, NOW);
        assertThat(whole(policy.rules().match(RequestFacts.of(request), NOW)))
            .as("%s under%n%s", request, policy.source().text())
            .isEqualTo(whole(scanned));
        Decision connection = policy.rules().matchConnection(request.authority(), List.of(), NOW);
        assertThat(connection.isTunnel() ? connection.rule() : null)
            .isSameAs(tunnelByScan(policy, request.authority()));
        seen.add(whole(scanned));
      }
    }
    assertThat(String.join("\n", seen))
        .contains(
            "Allow", "would", "denied by", " limits ", "on port", "X-Original", "good through");
  }

  @Test
  void ruleWithManyPathsMatchesAsItsPathsDo() throws Refused {
    for (int round = 0; round < 50; round++) {
      List<PathPattern> paths = new ArrayList<>();
      while (paths.size() < 40) {
        paths.add(PathPattern.parse(pattern()));
      }
      Selector selector = new Selector(HostPattern.parse("a.test"), List.of(), paths);
      assertThat(selector.paths()).isInstanceOf(IndexedPaths.class).isEqualTo(paths);
      for (int i = 0; i < 100; i++) {
        RequestPath path = path();
        assertThat(new HashSet<>(selector.pathsNear(path)))
            .as("%s", path)
            .containsAll(
                paths.stream()
                    .filter(one -> one.matchesAnyReading(path) || one.matchesAsSent(path))
                    .toList());
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "/repos/org/r%d/**, /repos/org/r1234/pulls",
    "/*/r%d/*, /org/r1234/pulls",
    "/**/file%d, /a/b/file1234",
    "/pkg/name%d-*.tgz, /pkg/name1234-1.0.tgz",
    "/**/*.ext%d, /a/b.ext1234",
    "/@org%%2Fp%d, /@org%2fp1234",
    "/org%2$d/*/repo%3$d, /org12/x/repo34"
  })
  void tenThousandRulesLeaveAFewToTry(String shape, String target) throws Exception {
    HostPattern host = HostPattern.parse("a.test");
    List<Selector> rules = new ArrayList<>();
    for (int i = 0; i < 10_000; i++) {
      PathPattern path = PathPattern.parse(shape.formatted(i, i / 100, i % 100));
      rules.add(new Selector(host, List.of("GET"), List.of(path)));
    }
    var index = new HostIndex<Selector>(rules, rule -> rule, rule -> true);

    assertThat(index.candidates(host.host(), RequestPath.parse(target)))
        .containsExactly(rules.get(0), rules.get(1234));
    assertThat(index.candidates(host.host(), RequestPath.parse("/other")))
        .containsExactly(rules.get(0));
  }

  private static Rule tunnelByScan(Policy policy, Authority target) {
    boolean denied =
        policy.denyRulesFor(target.host()).stream()
            .anyMatch(rule -> rule.selector().deniesPort(target.port()));
    return policy.allowRulesFor(target.host()).stream()
        .filter(rule -> !denied && rule.selector().allowsPort(target.port()))
        .findFirst()
        .filter(Rule::tunnel)
        .orElse(null);
  }

  private static String whole(Decision decision) {
    return switch (decision.effect()) {
      case ALLOW -> "Allow " + decision.location() + " " + decision.rule().selector();
      case DENY -> decision.refusal().getMessage() + " " + decision.location();
      case WOULD_DENY -> "would " + decision.refusal().getMessage();
    };
  }

  private String policy() {
    StringBuilder text = new StringBuilder(pick("", "", "mode: audit\n"));
    text.append("credentials: {key: {fromEnv: KEY}}\nallow:\n");
    boolean denies = random.nextBoolean();
    for (int i = 20 + random.nextInt(60); i > 0; i--) {
      String rule =
          switch (random.nextInt(30)) {
            case 0 -> "preset: npm, host: 'x.a.test/" + pick("a", "b") + "', rate: 1/s";
            case 1 ->
                denies ? selector() : "host: 'x.a.test:" + pick("22", "8443") + "', tunnel: true";
            default -> selector() + grant();
          };
      text.append("  - {").append(rule).append("}\n");
    }
    text.append(denies ? "deny:\n" : "");
    for (int i = denies ? 30 : 0; i > 0; i--) {
      text.append("  - {").append(selector().replace("'/", "'/b/")).append("}\n");
    }
    return text.toString();
  }

  private String selector() {
    return "host: '"
        + pick("x.a.test", "x.a.test", "*.a.test", "*.test")
        + pick("", "", "", ":443", ":8443")
        + "'"
        + pick("", ", methods: GET", ", methods: [GET, POST]", ", methods: PUT")
        + (random.nextInt(60) == 0
            ? ""
            : ", paths: ['" + pattern() + pick("", "', '" + pattern()) + "']");
  }

  private String grant() {
    return pick("", "", "", ", credential: key", ", private: 10.0.0.0/8")
        + pick("", "", "", "", ", rate: 1/s", ", expires: 2020-01-01", ", git: {push: []}");
  }

  private String pattern() {
    StringJoiner path = new StringJoiner("/", "/", pick("", "", "", "/"));
    for (int i = random.nextInt(4); i >= 0; i--) {
      path.add(pick(random.nextInt(3) == 0 ? WILDCARDS : WORDS));
    }
    return path.toString();
  }

  private RequestPath path() throws Refused {
    StringJoiner path = new StringJoiner("/", "/", "");
    for (int i = random.nextInt(5); i > 0; i--) {
      path.add(random.nextInt(10) == 0 ? "" : pick(WORDS));
    }
    return RequestPath.parse(path.toString());
  }

  private Request request() throws Refused {
    String authority = pick("x.a.test", "x.a.test", "y.a.test", "a.test");
    return new Request(
        random.nextInt(10) == 0 ? Scheme.HTTP : Scheme.HTTPS,
        Authority.parse(authority + pick("", "", "", ":80", ":8443", ":22"), 443),
        pick("GET", "GET", "POST", "PUT", "DELETE", "get"),
        path(),
        random.nextInt(5) == 0 ? List.of(pick("PUT", "get", "POST, DELETE")) : List.of(),
        random.nextInt(15) == 0);
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
