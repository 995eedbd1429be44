package dev.postern.soak;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Control;
import dev.postern.kit.CorporateProxy;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.Tunnel;
import java.util.concurrent.atomic.AtomicInteger;

/** Grants and approvals. A grant opens no private range, so its origin is behind another proxy. */
final class Consent implements Workload {
  private final CorporateProxy gateway;
  private final Site docs;
  private final Origin deploys;
  private final AtomicInteger sent;
  private final AtomicInteger names = new AtomicInteger();

  Consent(Lab lab, AtomicInteger sent) {
    this.sent = sent;
    gateway = lab.own(new CorporateProxy("robot", "gateway-password"));
    Origin behind = lab.origin("unused.test", HTTP_1, lab.ca().issue("docs.example"));
    docs = gateway.publishes(behind, "docs.example", 443);
    deploys = lab.origin("deploys.test", HTTP_1);
  }

  @Override
  public String rules() {
    return "- {%s, ask: true}\n".formatted(deploys.rule());
  }

  @Override
  public void configure(Setup setup) {
    gateway.carries(setup, "*.test");
  }

  @Override
  public void drive(Postern postern, Load load) {
    Control control = postern.control();
    Tunnel toDocs = postern.sandbox().tunnel(docs, HTTP_2);
    Tunnel toDeploys = postern.sandbox().tunnel(deploys, HTTP_2);
    load.repeat("grants", 400, () -> grants(control, toDocs));
    load.repeat("approvals", 400, () -> approvals(control, toDeploys));
    load.repeat("consent of a revoked client", 1000, () -> leftBehind(control, postern.sandbox()));
  }

  private void grants(Control control, Tunnel tunnel) {
    String path = newPath();
    String grant = control.grant(expect(get(tunnel, path), "403 host_not_allowed"), "");
    expect(get(tunnel, path), "200");
    control.change("DELETE", "grants/" + grant, "");
    control.grant(expect(get(tunnel, path), "403 host_not_allowed"), ", 'for': '1s'");
  }

  private void approvals(Control control, Tunnel tunnel) {
    String approved = newPath();
    Exchange held = post(tunnel, approved);
    control.approve(control.pending(approved, true));
    expect(held, "200");

    // Its client leaves, and comes back to the same question.
    String rejected = newPath();
    JsonNode question = abandon(control, tunnel, rejected);
    held = post(tunnel, rejected);
    assertThat(control.pending(rejected, true).get("id")).isEqualTo(question.get("id"));
    control.reject(question, "not today");
    expect(held, "403 approval_rejected");
  }

  /** A grant, an open question and an unused yes, which only the end of their client clears. */
  private void leftBehind(Control control, Sandbox steady) {
    String name = "leaver" + names.incrementAndGet();
    Sandbox sandbox = steady.withPassword(control.client(name, "1h"));
    try (Tunnel toDocs = sandbox.tunnel(docs, HTTP_1);
        Tunnel toDeploys = sandbox.tunnel(deploys, HTTP_2)) {
      control.grant(expect(get(toDocs, newPath()), "403 host_not_allowed"), "");
      abandon(control, toDeploys, newPath());
      control.approve(abandon(control, toDeploys, newPath()));
      control.change("DELETE", "clients/" + name, "");
      expect(get(toDocs, "/"), "407 unknown_client");
    }
  }

  private JsonNode abandon(Control control, Tunnel tunnel, String path) {
    Exchange held = post(tunnel, path);
    control.pending(path, true);
    held.abort();
    return control.pending(path, false);
  }

  private String newPath() {
    return "/item/" + names.incrementAndGet();
  }

  private Exchange get(Tunnel tunnel, String path) {
    sent.incrementAndGet();
    return tunnel.send("GET", path);
  }

  private Exchange post(Tunnel tunnel, String path) {
    sent.incrementAndGet();
    return tunnel.begin("POST", path).write("release ".repeat(1000)).end();
  }

  private static Reply expect(Exchange exchange, String outcome) {
    Reply reply = exchange.reply();
    assertThat(reply.outcome()).isEqualTo(outcome);
    return reply;
  }
}
