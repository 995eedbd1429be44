package dev.postern.soak;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Audit;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Tunnel;
import java.util.concurrent.atomic.AtomicInteger;

/** MCP and GraphQL: what a rule lists passes as it came, and the rest is refused. */
final class InspectedCalls implements Workload {
  private static final String ACCEPT = "Accept: application/json, text/event-stream";
  private static final String TOOLS =
      json("{'jsonrpc':'2.0','id':1,'result':{'tools':[{'name':'delete'},{'name':'read'}]}}");

  private final Origin server;
  private final AtomicInteger sent;

  InspectedCalls(Lab lab, AtomicInteger sent) {
    this.sent = sent;
    server = lab.origin("tools.test", HTTP_2);
    server.on(
        "/",
        (request, reply) -> {
          byte[] body = reply.rest();
          reply.respond(200).write(body).end();
        });
    server.on(
        "/mcp/list",
        (request, reply) -> {
          reply.rest();
          reply
              .respond(200, "Content-Type: text/event-stream")
              .write("data: " + TOOLS)
              .write("\n\n")
              .end();
        });
  }

  @Override
  public String rules() {
    return """
        - {%1$s, paths: [/mcp/**], mcp: {tools: [read]}}
        - {%1$s, paths: [/graphql], graphql: {query: ['*'], mutation: [star]}}
        """
        .formatted(server.rule());
  }

  @Override
  public void drive(Postern postern, Load load) {
    Tunnel tunnel = postern.sandbox().tunnel(server, HTTP_2);
    load.repeat("MCP", 300, () -> mcp(tunnel));
    load.repeat("GraphQL", 300, () -> graphQl(tunnel));
  }

  private void mcp(Tunnel tunnel) {
    String call =
        json(
            "{'jsonrpc':'2.0','id':1,'method':'tools/call','params':{'name':'%s','arguments':{'n':%d}}}");
    String read = call.formatted("read", sent.get());
    assertThat(post(tunnel, "/mcp/call", read).body()).isEqualTo(read);
    assertThat(post(tunnel, "/mcp/call", call.formatted("delete", 0)).outcome())
        .isEqualTo("200 operation_not_allowed");
    String event =
        post(tunnel, "/mcp/list", json("{'jsonrpc':'2.0','id':1,'method':'tools/list'}")).body();
    assertThat(Audit.parse(event.substring("data:".length())).findValuesAsText("name"))
        .containsExactly("read");
  }

  /** No two queries are alike, in case their parses are kept. */
  private void graphQl(Tunnel tunnel) {
    String query = json("{'query':'mutation M%d {...F} fragment F on Mutation {%s {id}}'}");
    String star = query.formatted(sent.get(), "star");
    assertThat(post(tunnel, "/graphql", star).body()).isEqualTo(star);
    assertThat(post(tunnel, "/graphql", query.formatted(sent.get(), "merge")).outcome())
        .isEqualTo("403 operation_not_allowed");
  }

  private Reply post(Tunnel tunnel, String path, String body) {
    sent.incrementAndGet();
    return tunnel
        .begin("POST", path, "Content-Type: application/json", ACCEPT)
        .write(body)
        .end()
        .reply();
  }
}
