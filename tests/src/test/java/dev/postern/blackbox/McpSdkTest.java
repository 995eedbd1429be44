package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The official MCP SDK for TypeScript as client and as server, in each revision's transport. */
class McpSdkTest {
  @RegisterExtension static final Lab lab = new Lab();

  /** It prints each tool that is run. */
  static final String SERVER =
      """
      import { createServer } from "node:https";
      import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
      import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
      import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
      import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
      import { toNodeHandler } from "@modelcontextprotocol/node";
      const make = (Server) => {
        const server = new Server({ name: "tracker", version: "1" });
        for (const name of ["delete_repo", "read_issue"])
          server.registerTool(name, {}, () => (console.log("ran " + name), { content: [{ type: "text", text: "done " + name }] }));
        server.registerResource("keys", "file:///keys", {}, () => (console.log("ran keys"), { contents: [] }));
        return server;
      };
      const stateless = toNodeHandler(createMcpHandler(() => make(McpServer)));
      const transports = {};
      for (const kind of ["events", "json"]) {
        transports[kind] = new StreamableHTTPServerTransport({ sessionIdGenerator: () => kind, enableJsonResponse: kind == "json" });
        await make(OldServer).connect(transports[kind]);
      }
      const server = createServer({ key: process.env.KEY, cert: process.env.CERT }, async (request, response) => {
        const kind = request.url.split(/[/?]/)[1];
        if (request.headers["mcp-name"]) console.log("named " + request.headers["mcp-name"]);
        if (kind == "stateless") return stateless(request, response);
        if (kind != "oldest") return transports[kind].handleRequest(request, response);
        if (request.method == "POST") return transports.oldest.handlePostMessage(request, response);
        await make(OldServer).connect((transports.oldest = new SSEServerTransport("/oldest", response)));
      });
      server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port} .`));
      """;

  static final String CLIENT =
      """
      import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
      import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
      import { StreamableHTTPClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
      import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
      const url = new URL(process.argv[2]), info = { name: "agent", version: "1" };
      const stateless = url.pathname == "/stateless";
      const client = stateless ? new Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } }) : new OldClient(info);
      await client.connect(new (stateless ? StreamableHTTPClientTransport : url.pathname == "/oldest" ? SSEClientTransport : OldTransport)(url));
      console.log("tools: " + (await client.listTools()).tools.map((tool) => tool.name) + ".");
      console.log("resources: " + (await client.listResources()).resources.length + ".");
      await client.callTool({ name: "delete_repo" }).catch((error) => console.log(error.message));
      await client.readResource({ uri: "file:///keys" }).catch((error) => console.log(error.message));
      console.log((await client.callTool({ name: "read_issue" })).content[0].text);
      await client.close();
      """;

  static Running running;
  static Site server;
  static Postern postern;

  /** Node finds a module's packages only beside or above it. */
  static Path script(String text) throws IOException {
    Path file = lab.file("script.mjs", text);
    Files.createSymbolicLink(file.resolveSibling("node_modules"), Tools.agents());
    return file;
  }

  @BeforeAll
  static void start() throws IOException {
    TestCa.Identity identity = lab.ca().issue("mcp.test");
    running =
        lab.client("node", script(SERVER))
            .env("KEY", identity.keyPem())
            .env("CERT", identity.certificatePem())
            .start();
    server =
        lab.site("mcp.test", Integer.parseInt(running.awaitOutput("port (\\d+) \\.").group(1)));
    postern = lab.postern("allow: {%s, mcp: {tools: [read_issue]}}", server.rule()).start();
  }

  @ParameterizedTest
  @ValueSource(strings = {"oldest", "events", "json", "stateless"})
  void aListedToolWorksAndAnotherIsHiddenAndRefused(String transport) throws IOException {
    String output =
        lab.client("node", script(CLIENT), server.url("/" + transport))
            .env("NODE_USE_ENV_PROXY", 1)
            .env("HTTPS_PROXY", "http://127.0.0.1:" + postern.port())
            .env("NODE_EXTRA_CA_CERTS", postern.sandbox().caFile())
            .output();

    assertThat(output)
        .contains("tools: read_issue.", "resources: 0.", "done read_issue")
        .containsPattern("Blocked by the sandbox's egress policy.*tool .*delete_repo")
        .containsPattern("Blocked by the sandbox's egress policy.*resource .*file:///keys");
    assertThat(running.stdout()).contains("ran read_issue").doesNotContain("delete_repo", "keys");
    if (transport.equals("stateless")) {
      assertThat(running.stdout()).contains("named read_issue");
    }
  }
}
