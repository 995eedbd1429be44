package dev.postern.app.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.Proxies;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "grant",
    description = "Allow a denied request for a while, with no edit of the policy.",
    subcommands = {
      GrantCommand.Create.class,
      GrantCommand.ListAll.class,
      GrantCommand.Revoke.class
    })
final class GrantCommand {
  private GrantCommand() {}

  private static String line(JsonNode grant) {
    List<String> methods = ControlCall.texts(grant, "methods");
    return "%s  %s may %s %s %s  until %s%s  by %s"
        .formatted(
            grant.path("id").asText(),
            grant.path("client").asText(),
            methods.isEmpty() ? "send anything to" : String.join(",", methods),
            grant.path("host").asText(),
            String.join(" ", ControlCall.texts(grant, "paths")),
            grant.path("expires").asText(),
            grant.has("uses") ? ", uses left: " + grant.get("uses") : "",
            grant.path("by").asText());
  }

  @Command(
      name = "create",
      description = "Let a denial's client make that request, with no credential.")
  static final class Create extends ControlCall {
    @Option(
        names = "--request",
        required = true,
        paramLabel = "ID",
        description = "The id in the denial.")
    private String request = "";

    @Option(names = "--for", paramLabel = "TIME", description = "How long: 10m, 2h. Default: 1h.")
    private @Nullable String time;

    @Option(
        names = "--uses",
        paramLabel = "N",
        description = "How many requests. Default: any number.")
    private @Nullable Integer uses;

    @Option(
        names = "--method",
        paramLabel = "METHOD",
        split = ",",
        description = "These methods, and not just the request's.")
    private @Nullable List<String> methods;

    @Option(
        names = "--path",
        paramLabel = "PATTERN",
        description = "These paths, such as '/docs/**'.")
    private @Nullable List<String> paths;

    @Option(
        names = "--whole-host",
        description = "Every method and path that no other flag narrows.")
    private boolean wholeHost;

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      ObjectNode grant = body().put("request", request).put("for", time).put("uses", uses);
      grant.putPOJO("methods", methods == null && wholeHost ? List.of("*") : methods);
      grant.putPOJO("paths", paths == null && wholeHost ? List.of("/**") : paths);
      return proxies.change("POST", "/v1/grants", ControlJson.write(grant));
    }

    @Override
    List<String> describe(JsonNode grant) {
      return List.of(line(grant));
    }
  }

  @Command(name = "list", description = "List the grants in force.")
  static final class ListAll extends ControlCall {
    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.list("/v1/grants");
    }

    @Override
    List<String> describe(JsonNode grant) {
      return List.of(line(grant));
    }
  }

  @Command(name = "revoke", description = "End a grant, and the open requests that used it.")
  static final class Revoke extends ControlCall {
    @Parameters(paramLabel = "ID")
    private String id = "";

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.change("DELETE", "/v1/grants/" + segment(id), "");
    }

    @Override
    List<String> describe(JsonNode grant) {
      return List.of("Revoked " + text(grant, "id"));
    }
  }
}
