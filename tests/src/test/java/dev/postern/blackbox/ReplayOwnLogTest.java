package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** However its requests ended, the policy that wrote a log replays it with no change. */
class ReplayOwnLogTest {
  @RegisterExtension static final Lab lab = new Lab();

  @Test
  void everyKindOfRecordReplaysUnchanged() {
    Origin api = lab.origin("api.test", HTTP_1);
    Site dead = lab.deadSite("dead.test");
    Site unlisted = lab.deadSite("unlisted.test");
    Postern postern =
        lab.postern(
                """
                mode: audit
                allow:
                  - {%s, paths: [/paced], rate: 1/h, credential: key}
                  - {%1$s, paths: [/small], maxUpload: 1}
                  - {%1$s, paths: [/old], expires: 2020-01-31}
                  - {%1$s, paths: [/keep], credential: key, foreign: keep}
                  - {%1$s, paths: [/strict], credential: key, foreign: deny}
                  - {%1$s, paths: [/unset], credential: unset}
                  - {%1$s, paths: [/repo/**], git: {push: []}}
                  - {host: '%s', paths: [/closed]}
                  - {%s, credential: key}
                deny: [{host: api.test, methods: [DELETE]}]
                credentials:
                  key: {fromEnv: KEY, inject: bearer}
                  unset: {file: missing, inject: bearer}
                """,
                api.rule(), api.authority(), dead.rule())
            .env("KEY", "a-secret-of-some-length")
            .start();
    Sandbox sandbox = postern.sandbox();
    String own = "Authorization: Bearer my-own-token";
    for (String path :
        List.of("/paced", "/paced", "/old", "/keep", "/unset", "/closed", "/a/../keep")) {
      sandbox.get(api, path);
    }
    sandbox.get(api, "/keep", own);
    sandbox.get(api, "/strict", own);
    sandbox.get(api, "/keep", "X-HTTP-Method-Override: DELETE");
    sandbox.get(api, "/keep", "X-Original-URL: /other");
    sandbox.request("POST", api, "/repo/git-receive-pack");
    sandbox.tlsWire(api).send(sandbox.head("POST", "/small", api, "Content-Length: 9")).reply();
    sandbox.get(dead, "/");
    sandbox.get(unlisted, "/");
    sandbox.connected(unlisted);
    postern.stop();

    assertThat(postern.audit().events("request"))
        .extracting(record -> record.path("reason").asText())
        .contains("rate_limited", "rule_expired", "secret_unavailable", "private_address")
        .contains("bad_request", "foreign_credential", "denied_by_rule", "path_not_allowed")
        .contains("git_ref_not_allowed", "upload_too_large", "upstream_connect");
    assertThat(
            lab.jar("policy", "replay", postern.file("policy.yaml"), postern.file("audit.jsonl"))
                .output())
        .contains(
            "2, a header or a method override decided it",
            "1, a CONNECT",
            "1, malformed",
            "Replayed 10: no change.");
  }
}
