package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Browser;
import dev.postern.kit.CorporateProxy;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Wire;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ConsoleTest {
  static final String HOSTILE = "</script><img src=x onerror=document.title=1>";

  @RegisterExtension static final Lab lab = new Lab();
  static final CorporateProxy gateway = lab.own(new CorporateProxy("robot", "gateway-password"));
  static final Site docs =
      gateway.publishes(
          lab.origin("unused.test", HTTP_1, lab.ca().issue("docs.example")), "docs.example", 443);
  static final Origin forgeOrigin =
      lab.origin("unused.test", HTTP_1, lab.ca().issue("forge.example"));
  static final Site forge = gateway.publishes(forgeOrigin, "forge.example", 443);
  static final Origin models = lab.origin("api.test", HTTP_1);

  final Postern postern =
      gateway
          .carries(
              lab.postern(
                  """
                  credentials: {forge: {fromEnv: KEY}}
                  allow:
                    - {host: forge.example, methods: [GET], credential: forge}
                    - {name: releases, host: forge.example, credential: forge, ask: true}
                    - {%s, llm: {api: anthropic}}
                  """,
                  models.rule()))
          .env("KEY", "forge-key-0123456789")
          .config("temporaryClients", "{policies: [test]}")
          .start();
  final Sandbox builder = postern.sandbox().withPassword(postern.control().client("builder", "1h"));
  final Running console = postern.control().command("console").start();
  final URI link = URI.create(console.awaitOutput("http://\\S+\n").group().strip());

  @AfterEach
  void stop() {
    console.close();
    postern.close();
  }

  @Test
  @Tag("all-clients")
  void personGrantsApprovesRejectsAndRevokesByKeyboard() {
    models.on(
        "/v1/messages",
        (head, exchange) ->
            exchange
                .respond(200, "Content-Type: application/json")
                .write("{\"usage\":{\"input_tokens\":1200,\"output_tokens\":34}}")
                .end());
    builder.post(models, "/v1/messages", "{\"model\":\"large-1\",\"messages\":[]}");
    Stream.of("issues", "pulls", "pulls/4", "tags")
        .forEach(path -> builder.get(forge, "/repos/acme/app/" + path));
    builder.get(docs, "/guide");
    Exchange release =
        post("/repos/acme/app/releases", "{\"tag_name\": \"v2.1.0\", \"draft\": false}");

    try (Browser browser = new Browser(lab, link)) {
      browser.awaitText("#approvals", "v2.1.0");
      browser.awaitText("#tokens", "1,200");
      browser.awaitText("#callers", "1 open");
      browser.screenshot("console");
      assertThat(browser.text("#callers")).contains("builder");

      browser.tabTo("#denials", "Grant");
      browser.press("Enter");
      browser.tabTo(".grant", "Grant");
      browser.press("Enter");
      browser.awaitText(".grant", "Granted as g-");
      browser.screenshot("console-grant");
      browser.press("Escape");
      assertThat(builder.get(docs, "/guide").outcome()).isEqualTo("200");

      Exchange deletion = post("/repos/acme/app/delete", "{}");
      browser.awaitText("#approvals", "/delete");
      browser.tabTo("#cards", "Approve");
      browser.press("Enter");
      assertThat(release.reply().outcome()).isEqualTo("200");
      browser.await("cards.children.length === 1 && !cards.disabled");
      browser.tabTo("#cards", "Reject");
      browser.press("Tab");
      browser.type("not/that");
      browser.tabTo("#cards", "Reject");
      browser.press("Enter");
      assertThat(deletion.reply().body()).contains("not/that");

      browser.tabTo("#grants", "Revoke");
      browser.press("Enter");
      browser.awaitText("#changes", "grant_revoked");
      assertThat(builder.get(docs, "/guide").status()).isEqualTo(403);
      browser.tabTo("#clients", "Revoke");
      browser.press("Enter");
      browser.awaitText("#changes", "client_revoked");
      assertThat(postern.audit().events("control").toString())
          .contains("\"on_behalf_of\":\"the console\"");

      postern.close();
      browser.awaitText("#notices", "no Postern is running");
    }
  }

  @Test
  @Tag("all-clients")
  void hostileTextStaysTextInANarrowDarkWindow() {
    post(
        "/" + "long".repeat(200), HOSTILE + "\n" + (char) 0x202e + "gnp.exe", "X-Note: " + HOSTILE);
    builder.get(docs, "/<img/src=x>");
    CompletableFuture<Exchange> served = forgeOrigin.holds("/stream");
    builder.tunnel(forge, HTTP_1).send("GET", "/stream");

    try (Browser browser = new Browser(lab, link)) {
      browser.show(700, "dark");
      browser.awaitText("#approvals", "x-note: " + HOSTILE);
      browser.awaitText("#callers", "2 open");
      browser.screenshot("console-narrow-dark");

      assertThat(browser.text("#approvals pre")).contains("\n" + HOSTILE + "\n\\u202egnp.exe");
      assertThat(browser.eval("document.images.length + document.title"))
          .isEqualTo("0(1) Postern console");
      assertThat(browser.eval("getComputedStyle(document.body).backgroundColor"))
          .isEqualTo("rgb(17, 21, 27)");
      assertThat(browser.clipped()).isEmpty();

      served.join().respond(200).end();
      browser.awaitText("#callers", "1 open");
    }
  }

  @Test
  void noOtherSiteNameOrSandboxGetsIn() {
    String host = "Host: " + link.getAuthority();
    String bearer = "Authorization: Bearer " + link.getQuery().substring("token=".length());

    assertThat(status("GET /?" + link.getQuery(), host)).isEqualTo(200);
    assertThat(status("GET /v1/clients", host, bearer)).isEqualTo(200);
    assertThat(status("GET /", host)).isEqualTo(401);
    assertThat(status("GET /?token=0", host)).isEqualTo(401);
    assertThat(status("DELETE /v1/clients/builder?" + link.getQuery(), host)).isEqualTo(401);
    assertThat(status("DELETE /v1/clients/builder", host, bearer, "Origin: https://other.example"))
        .isEqualTo(403);
    assertThat(status("GET /v1/clients", "Host: rebound.example:" + link.getPort(), bearer))
        .isEqualTo(403);
    assertThat(status("POST /v1/clients", host, bearer)).as("it makes no passwords").isEqualTo(404);
    assertThat(postern.control().list("clients")).hasSize(1);

    Site own = lab.site("api.test", link.getPort());
    postern.reload("allow: [{%s}]", own.rule());
    assertThat(builder.get(own, "/").outcome()).isEqualTo("403 private_address");
  }

  private Exchange post(String path, String body, String... headers) {
    String[] all =
        Stream.concat(Stream.of("Content-Type: application/json"), Stream.of(headers))
            .toArray(String[]::new);
    return builder.tunnel(forge, HTTP_2).begin("POST", path, all).write(body).end();
  }

  private int status(String line, String... headers) {
    try (Wire wire = Wire.toLoopback(link.getPort())) {
      return wire.send(line + " HTTP/1.1\n" + String.join("\n", headers) + "\n\n").reply().status();
    }
  }
}
