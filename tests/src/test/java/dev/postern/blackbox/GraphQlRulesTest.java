package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.hash.Hashing;
import dev.postern.kit.AgentDesk;
import dev.postern.kit.Audit;
import dev.postern.kit.Lab;
import dev.postern.kit.ModelMocks;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tools;
import java.net.URLEncoder;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rules with {@code graphql}. */
class GraphQlRulesTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Postern postern =
      lab.postern("allow: {%s, graphql: {query: ['*'], mutation: [addComment]}}", api.rule())
          .start();
  static final Sandbox sandbox = postern.sandbox();

  static String query(String text) {
    return "{\"query\":" + ModelMocks.quoted(text) + "}";
  }

  static Reply refused(String target, String body, String... headers) {
    Reply reply =
        body == null ? sandbox.get(api, target) : sandbox.post(api, target, body, headers);
    assertThat(reply.outcome()).as("%s %s", target, body).isEqualTo("403 operation_not_allowed");
    assertThat(api.targets()).noneMatch(seen -> seen.startsWith("/refused"));
    return reply;
  }

  @Test
  void allowedRootFieldsAreRecordedByTheirOwnNames() {
    String body =
        json(
            "{'operationName':'B','variables':{'text':'private'},'query':"
                + "'mutation A {merge} mutation B {merge: addComment {merge} ...F} fragment F on Mutation {__typename}'}");

    assertThat(sandbox.post(api, "/recorded", body).outcome()).isEqualTo("200");

    JsonNode record = postern.audit().request("/recorded");
    assertThat(record.path("operations")).hasToString(json("['addComment','__typename']"));
    assertThat(record.path("operation_types")).hasToString(json("['mutation','mutation']"));
    assertThat(record.toString()).doesNotContain("private");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mutation {merge}",
        "mutation {addComment: merge}",
        "mutation {addComment merge @skip(if: true)}",
        "mutation {...A} fragment A on Mutation {... on Mutation {...B}} fragment B on Mutation {...A merge}",
        "mutation {...A} fragment A on Mutation {merge} fragment A on Mutation {addComment}",
        "mutation {...Missing}",
        "{viewer} mutation {merge}",
        "subscription {events}",
        "mutation {addComment #\r(a: \"\"\"\nmerge #\"\"\")\n}",
        "type A {a: Int} {viewer}",
        "{viewer"
      })
  void aQueryThatCouldRunAnotherFieldIsRefused(String text) {
    refused("/refused", query(text));
    refused("/refused", text, "Content-Type: application/graphql");
    refused("/refused?query=" + URLEncoder.encode(text, UTF_8), null);
  }

  @Test
  void theRefusalIsAGraphQlError() {
    Reply reply =
        refused("/refused", "[" + query("{viewer}") + "," + query("mutation {merge}") + "]");

    assertThat(Audit.parse(reply.body()).at("/errors/0/message").asText())
        .contains("mutation \"merge\"", "addComment");
  }

  @Test
  void aStoredQueryOrASecondOneIsRefused() {
    String hash = Hashing.sha256().hashString("{viewer}", UTF_8).toString();
    String persisted = json("{%s'extensions':{'persistedQuery':{'version':1,'sha256Hash':'%s'}}}");

    refused("/refused", persisted.formatted("", hash));
    refused("/refused", persisted.formatted("\"query\":\"{other}\",", hash));
    refused("/refused", json("{'query':'{viewer}','documentId':'1'}"));
    refused("/refused", json("{'query':'mutation {merge}','query':'{viewer}'}"));
    refused("/refused?query=mutation%7Bmerge%7D", query("{viewer}"));
    refused("/refused?query=%7Bviewer%7D&query=mutation%7Bmerge%7D", null);
    refused("/refused", query("{viewer}"), "Content-Type: application/x-www-form-urlencoded");
    assertThat(
            sandbox
                .post(api, "/ok", persisted.formatted("\"query\":\"{viewer}\",", hash))
                .outcome())
        .isEqualTo("200");
    assertThat(sandbox.get(api, "/ok?query=%7Bviewer%7D").outcome()).isEqualTo("200");
  }

  @Test
  void aClientThatSendsCostlyQueriesIsSlowedAlone() {
    Sandbox greedy = sandbox.from("127.0.0.9");
    String costly = query("{viewer} #" + "x".repeat(1_000_000));

    eventually().until(() -> greedy.post(api, "/ok", costly).outcome(), "429 rate_limited"::equals);

    assertThat(sandbox.post(api, "/ok", costly).outcome()).isEqualTo("200");
    refused("/refused", query("{a".repeat(5000) + "}".repeat(5000)));
  }

  @Test
  @Tag("all-clients")
  void ghListsPullRequestsUnderThePresetAndCannotMerge() {
    AgentDesk project = new AgentDesk(lab);
    List<String> bodies = new CopyOnWriteArrayList<>();
    String pull =
        "{'id':'PR_1','number':7,'title':'Mend the gate','state':'OPEN','headRefName':'fix',"
            + "'mergeStateStatus':'CLEAN','createdAt':'2030-01-01T00:00:00Z'}";
    project
        .mock("api.github.com")
        .on(
            "/graphql",
            (request, exchange) -> {
              String body = exchange.text();
              bodies.add(body);
              String data =
                  body.contains("__type")
                      ? "{}"
                      : "{'repository':{'pullRequest':%1$s,'pullRequests':{'totalCount':1,'nodes':[%1$s]}}}"
                          .formatted(pull);
              exchange
                  .respond(200, "Content-Type: application/json")
                  .write(json("{'data':" + data + "}"))
                  .end();
            });
    project.configure("REAL_TOKEN");
    project.desk.write(
        "../agent.yaml",
        """
        version: 1
        allow: {preset: github, credential: github}
        credentials: {github: {fromEnv: REAL_TOKEN, placeholderEnv: GH_TOKEN}}
        """);
    String path = Tools.require("gh").getParent() + ":/usr/bin:/bin";

    Running list = project.underExec("gh", "pr", "list", "-R", "acme/app").env("PATH", path).run();
    Running merge =
        project
            .underExec("gh", "pr", "merge", "7", "--squash", "-R", "acme/app")
            .env("PATH", path)
            .run();

    assertThat(list.stdout()).as(list.stderr()).contains("Mend the gate");
    assertThat(merge.exitStatus()).isNotZero();
    assertThat(merge.stderr())
        .contains("Blocked by the sandbox's egress policy", "mergePullRequest");
    assertThat(bodies).noneMatch(body -> body.contains("mergePullRequest"));
  }
}
