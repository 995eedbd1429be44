package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tunnel;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A client brings a key of its own to a host that has a credential. */
class ForeignCredentialTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String OURS = "Bearer our-token";
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final Origin stripping = lab.origin("stripping.test", HTTP_2);
  static final Origin open = lab.origin("open.test", HTTP_2);
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%2$s, paths: [/public/**]}
                - {%2$s, paths: [/own/**], foreign: keep}
                - {%2$s, credential: custom}
                - {%3$s}
                - {%1$s, paths: [/default/**], credential: key}
                - {%1$s, paths: [/allow/**], credential: key, foreign: {allow: [query:key, header:cookie]}}
                - {%1$s, paths: [/strip/**], credential: key, foreign: strip}
                - {%1$s, paths: [/deny/**], credential: key, foreign: deny}
                - {%1$s, paths: [/keep/**], credential: key, foreign: keep}
                - {%1$s, paths: [/public/**]}
              credentials: {key: {fromEnv: KEY}, custom: {fromEnv: KEY, inject: {header: X-Custom}}}
              """,
              api.rule(), stripping.rule(), open.rule())
          .env("KEY", "our-token")
          .start();
  static final Tunnel tunnel = postern.sandbox().tunnel(api, HTTP_2);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Authorization",
        "X-Api-Key",
        "Api-Key",
        "X-Goog-Api-Key",
        "Private-Token",
        "Cookie"
      })
  void keyInAHeaderIsStrippedOrDenied(String name) {
    String place = "header:" + name.toLowerCase(Locale.ROOT);

    assertStripped("/strip/" + name, "", place, name + ": id=theirs");
    assertDenied("/deny/" + name, name + ": id=theirs");
  }

  @ParameterizedTest
  @ValueSource(strings = {"access_token", "api_key"})
  void keyInTheQueryIsStrippedOrDenied(String name) {
    assertStripped("/strip/" + name, "?a=%2f&" + name + "=theirs&b", "query:" + name);
    assertThat(api.lastRequest().target()).endsWith("?a=%2f&b");
    assertDenied("/deny/query?" + name + "=theirs");
  }

  @Test
  void strippingIsTheDefault() {
    assertStripped("/default/a", "", "header:x-api-key", "X-Api-Key: theirs");
  }

  @Test
  void keyIsFoundHoweverItIsWritten() {
    assertDenied("/deny/escaped?access%5Ftoken=theirs");
    assertDenied("/deny/second?key=postern-placeholder&key=theirs");
    assertDenied("/deny/twice", "X-Api-Key: postern-placeholder", "X-Api-Key: theirs");
    assertDenied("/deny/basic", "Authorization: " + Sandbox.basic("robot", "theirs"));
    assertDenied("/deny/user", "Authorization: " + Sandbox.basic("theirs", ""));
  }

  @Test
  void keyBesideAPlaceholderNeverReachesTheOrigin() {
    tunnel.get(
        "/strip/beside?api_key=postern-placeholder,theirs",
        "Cookie: a=postern-placeholder; id=theirs");

    assertThat(api.lastRequest().target()).isEqualTo("/strip/beside");
    assertThat(api.lastRequest().headerNames()).doesNotContain("cookie");
  }

  @Test
  void placeholderDoesNotHideAKeyBesideIt() {
    assertDenied("/deny/beside", "Cookie: a=postern-placeholder; session=theirs");
  }

  @Test
  void secondTokenFromTheServerIsForwardedUnderKeep() {
    tunnel.get("/keep/upload", "Authorization: Bearer issued");
    assertThat(api.lastRequest().all("Authorization")).containsExactly("Bearer issued");

    tunnel.get("/keep/upload?token=issued");
    assertThat(api.lastRequest().target()).isEqualTo("/keep/upload?token=issued");
    assertThat(api.lastRequest().headerNames()).doesNotContain("authorization");

    tunnel.get("/keep/plain");
    assertThat(api.lastRequest().all("Authorization")).containsExactly(OURS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"strip", "deny", "keep"})
  void placeholderIsNeverForeign(String mode) {
    for (String header :
        List.of(
            "Authorization: Bearer postern-placeholder",
            "Authorization: token postern-placeholder",
            "Authorization: " + Sandbox.basic("x-access-token", "postern-placeholder"),
            "X-Api-Key: postern-placeholder")) {
      String path = "/" + mode + "/" + UUID.randomUUID();

      assertThat(tunnel.get(path, header).outcome()).as(header).isEqualTo("200");
      assertThat(api.lastRequest().all("Authorization")).as(header).containsExactly(OURS);
      assertThat(postern.audit().request(path).path("foreign")).as(header).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"strip", "deny"})
  void presignedUrlIsLeftAlone(String mode) {
    String target =
        "/"
            + mode
            + "/blob?X-Amz-Credential=AK%2F1&X-Amz-Security-Token=t&X-Amz-Signature=f0&sig=a%3D";

    assertThat(tunnel.get(target).outcome()).isEqualTo("200");
    assertThat(api.lastRequest().target()).isEqualTo(target);
  }

  @ParameterizedTest
  @CsvSource({
    "key=a, query:key",
    "token=page-2, query:token",
    "expires=1&token=signed, query:token",
    "a=1;access_token=b, query:access_token",
    "api_key[name]=a, query:api_key"
  })
  void whatMayBeAnOrdinaryParameterIsRefusedWithTheKeyThatAllowsIt(String query, String place) {
    Reply reply = tunnel.send("DELETE", "/default/cache?" + query).reply();

    assertThat(reply.outcome()).isEqualTo("403 foreign_credential");
    assertThat(reply.body()).contains("foreign: {allow: [" + place + "]}");
    assertThat(api.targets()).noneMatch(target -> target.startsWith("/default/cache"));
  }

  @Test
  void allowedPlacesArriveWholeBesideTheCredential() {
    tunnel.send("DELETE", "/allow/cache?key=a&b", "Cookie: c=d", "X-Api-Key: theirs").reply();

    Head sent = api.lastRequest();
    assertThat(sent.target()).isEqualTo("/allow/cache?key=a&b");
    assertThat(sent.header("Cookie")).isEqualTo("c=d");
    assertThat(sent.all("Authorization")).containsExactly(OURS);
    assertThat(sent.headerNames()).doesNotContain("x-api-key");
    assertThat(tunnel.get("/allow/list?token=a").outcome()).isEqualTo("403 foreign_credential");
  }

  @Test
  void emptyParameterArrivesAndAPlaceholderDoesNot() {
    tunnel.get("/default/empty?key=&token=postern-placeholder");

    assertThat(api.lastRequest().target()).isEqualTo("/default/empty?key=");
  }

  @Test
  void ruleWithoutACredentialTreatsKeysAsItsHostDoes() {
    postern
        .sandbox()
        .get(stripping, "/public/b", "Authorization: Bearer theirs", "X-Custom: theirs");

    assertThat(stripping.lastRequest().headerNames()).doesNotContain("authorization", "x-custom");
    assertThat(postern.audit().request("/public/b").path("foreign"))
        .extracting(JsonNode::asText)
        .containsExactly("header:authorization", "header:x-custom");
    assertDenied("/public/a", "Authorization: Bearer theirs");
  }

  @Test
  void ownKeyPassesWhereTheRuleSaysSoOrTheHostHasNoCredential() {
    for (Origin origin : List.of(stripping, open)) {
      postern.sandbox().get(origin, "/own/a?key=theirs", "Authorization: Bearer theirs");

      assertThat(origin.lastRequest().target()).isEqualTo("/own/a?key=theirs");
      assertThat(origin.lastRequest().header("Authorization")).isEqualTo("Bearer theirs");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "credential: key, foreign: keep | credential: key, foreign: deny",
        "name: open | foreign: deny"
      })
  void uploadWithTheClientsKeyEndsOnceTheRuleDeniesThat(String before, String after) {
    String policy = "allow: {%s, %s}\ncredentials: {key: {fromEnv: KEY}}\n";
    Postern changing = lab.postern(policy, open.rule(), before).env("KEY", "our-token").start();
    var held = open.holds("/upload");
    Exchange upload =
        changing.sandbox().tunnel(open, HTTP_2).begin("PUT", "/upload", "Authorization: theirs");
    held.join();

    changing.reload(policy, open.rule(), after);

    assertThat(upload.reply().outcome()).isEqualTo("403 foreign_credential");
  }

  @ParameterizedTest
  @ValueSource(strings = {"strip", "deny", "keep"})
  void traceIsRefusedInEveryMode(String mode) {
    assertThat(tunnel.send("TRACE", "/" + mode + "/trace").reply().outcome())
        .isEqualTo("403 method_not_allowed");
    assertThat(api.targets()).doesNotContain("/" + mode + "/trace");
  }

  static void assertStripped(String path, String query, String place, String... headers) {
    assertThat(tunnel.get(path + query, headers).outcome()).isEqualTo("200");

    Head sent = api.lastRequest();
    assertThat(sent.target() + sent.headers().entries()).doesNotContain("theirs");
    assertThat(sent.all("Authorization")).containsExactly(OURS);
    JsonNode record = postern.audit().request(path);
    assertThat(record.path("foreign")).extracting(JsonNode::asText).containsExactly(place);
    assertThat(record.toString()).doesNotContain("theirs");
  }

  static void assertDenied(String target, String... headers) {
    Reply reply = tunnel.get(target, headers);

    assertThat(reply.outcome()).as(target).isEqualTo("403 foreign_credential");
    assertThat(reply.body() + postern.audit().request(reply)).doesNotContain("theirs");
    assertThat(api.targets()).noneMatch(seen -> seen.startsWith(target.replaceAll("\\?.*", "")));
  }
}
