package dev.postern.tools.policy.lint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExplanationTest {
  private static final String POLICY =
      """
      version: 1
      allow:
        - {name: other, host: api.acme.test, methods: GET, paths: /users/**}
        - {name: api, host: api.acme.test, methods: [GET, POST], paths: /repos/a/**, credential: key, rate: 5/s, maxUpload: 1KiB}
        - "*.wiki.test"
        - {host: git.test, git: {push: []}}
        - 10.0.0.1
        - {host: 10.0.0.2, private: 10.0.0.0/8}
      deny: [{name: keys, host: api.acme.test, paths: /repos/a/keys}]
      credentials: {key: {fromEnv: KEY, inject: {header: x-api-key}}}
      """;

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          GET | https://aws.test/ | true | a SigV4 signature for s3 in eu-west-1
          GET | https://aws.test/ | true | not judged here: the service, the region
          GET | https://two.test/ | true | the A and B headers
          GET | https://bot.test/botpostern-placeholder | true | the path, where it starts with
          GET | https://bot.test/bot1:theirs/send | false | foreign_credential
          GET | https://hub.test/ | true | installation 42, for app with {contents=read}
          GET | https://reg.test/v2/acme/app/tags/list | true | to pull acme/**
          PUT | https://reg.test/v2/acme/app/manifests/1 | false | operation_not_allowed
          """)
  void saysWhatWouldBeAttached(String method, String url, boolean allowed, String what)
      throws IOException, Misconfigured {
    Files.writeString(
        folder.resolve("p.yaml"),
        """
        version: 1
        allow:
          - {host: aws.test, credential: aws}
          - {host: two.test, credential: two}
          - {host: bot.test, credential: bot}
          - {host: hub.test, credential: hub}
          - {host: reg.test, credential: reg}
        credentials:
          aws: {file: a, inject: {sigv4: {services: s3, regions: eu-west-1}}}
          two: {file: a, inject: {headers: {A: "{a}", B: "{b}"}}}
          bot: {file: a, inject: {path: "/bot{secret}"}}
          hub:
            githubApp: {appId: 7, installationId: 42, privateKey: {file: a}, repositories: app, permissions: {contents: read}}
          reg: {registry: {user: robot, password: {file: a}, repositories: acme/**}}
        """);

    Explanation explanation =
        Explanation.of(
            folder, null, null, new Explanation.Question(method, url, List.of()), Instant.EPOCH);

    assertThat(explanation.text()).contains(what);
    assertThat(explanation.isAllowed()).isEqualTo(allowed);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          get | https://API.acme.test/repos/a/é#x | true | p.yaml:4
          GET | https://api.acme.test/repos/a | true | key, in the x-api-key header
          GET | https://api.acme.test/repos/a | true | 1024 bytes
          GET | https://a.wiki.test | true | refused at run time
          PUT | https://api.acme.test/repos/a | false | p.yaml:4: it allows GET, POST, not PUT
          GET | https://api.acme.test/repos/b | false | p.yaml:4: its paths are /repos/a/**
          GET | https://api.acme.test/Repos/a | false | only if case
          GET | https://api.acme.test:8443/repos/a | false | ports 443 and 80, not 8443
          GET | https://api.acme.test/repos/a/keys | false | p.yaml:9
          GET | https://api.acme.test/repos/a/keys | false | deny rules win
          GET | http://api.acme.test/repos/a | false | cleartext_credential
          POST | https://api.acme.test/repos/a?_method=DELETE | false | method_not_allowed
          GET | https://api.amce.test/repos/a | false | p.yaml:4: its host is spelt api.acme.test
          GET | https://wiki.test/ | false | not wiki.test itself
          GET | https://www.git.test/ | false | does not cover the names below it
          GET | https://uploads.acme.test/ | false | in the same domain
          GET | https://git.test/r/info/refs?service=git-receive-pack | false | git_ref_not_allowed
          GET | http://10.0.0.1/ | false | private_address
          GET | http://10.0.0.2/ | true | 10.0.0.0/8
          GET | http://127.1/ | false | bad_request
          """)
  void saysWhy(String method, String url, boolean allowed, String why)
      throws IOException, Misconfigured {
    Files.writeString(folder.resolve("p.yaml"), POLICY);

    Explanation explanation =
        Explanation.of(
            folder, null, null, new Explanation.Question(method, url, List.of()), Instant.EPOCH);

    assertThat(explanation.text()).contains(why);
    assertThat(explanation.isAllowed()).isEqualTo(allowed);
  }

  @Test
  void oneOfSeveralPoliciesIsChosenByName() throws IOException, Misconfigured {
    Files.writeString(folder.resolve("p.yaml"), POLICY);
    Files.writeString(folder.resolve("q.yaml"), "version: 1\nmode: audit\n");

    assertThat(
            Explanation.of(
                    folder,
                    "q",
                    null,
                    new Explanation.Question("GET", "https://a.test", List.of()),
                    Instant.EPOCH)
                .json())
        .contains("would_deny");
    assertThatThrownBy(
            () ->
                Explanation.of(
                    folder,
                    null,
                    null,
                    new Explanation.Question("GET", "https://a.test", List.of()),
                    Instant.EPOCH))
        .hasMessageEndingWith("holds p, q (choose one with --name)");
  }

  @Test
  void overrideInTheQueryCounts() throws Refused {
    assertThat(
            Request.of("POST", "https://a.test/?a=1;%5Fmethod[]=put&x_method=GET")
                .overrideMethods())
        .containsOnly("put");
  }

  @Test
  void tunnelIsShownOnlyWhereItsRuleComesFirst() throws IOException, Misconfigured {
    Files.writeString(
        folder.resolve("p.yaml"),
        "version: 1\nallow: [{host: a.x.test, methods: GET}, {host: '*.x.test', tunnel: true}]");

    assertThat(
            Explanation.of(
                    folder,
                    null,
                    null,
                    new Explanation.Question("PUT", "https://a.x.test", List.of()),
                    Instant.EPOCH)
                .text())
        .doesNotContain("unread");
    assertThat(
            Explanation.of(
                    folder,
                    null,
                    null,
                    new Explanation.Question("PUT", "https://b.x.test", List.of()),
                    Instant.EPOCH)
                .text())
        .contains("unread");
  }
}
