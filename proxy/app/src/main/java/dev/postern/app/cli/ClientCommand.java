package dev.postern.app.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.control.live.ControlException;
import dev.postern.control.service.Proxies;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "client",
    description = "Make, list and revoke temporary clients of a running proxy.",
    subcommands = {
      ClientCommand.Create.class,
      ClientCommand.ListAll.class,
      ClientCommand.Revoke.class
    })
final class ClientCommand {
  private ClientCommand() {}

  @Command(name = "create", description = "Make a client, and print its proxy password once.")
  static final class Create extends ControlCall {
    @Option(names = "--policy", required = true, paramLabel = "NAME", description = "Its policy.")
    private String policy = "";

    @Option(
        names = "--ttl",
        required = true,
        paramLabel = "TIME",
        description = "Its life: 30m, 2h.")
    private String ttl = "";

    @Option(names = "--name", paramLabel = "NAME", description = "Its name in the audit log.")
    private @Nullable String name;

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.change(
          "POST",
          "/v1/clients",
          body().put("policy", policy).put("ttl", ttl).put("name", name).toString());
    }

    @Override
    List<String> describe(JsonNode client) {
      return Stream.of("name", "password", "expires")
          .map(field -> "%-9s %s".formatted(field, text(client, field)))
          .toList();
    }
  }

  @Command(name = "list", description = "List the temporary clients.")
  static final class ListAll extends ControlCall {
    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.list("/v1/clients");
    }

    @Override
    List<String> describe(JsonNode client) {
      return List.of(
          "%s  policy %s  until %s  by %s"
              .formatted(
                  text(client, "name"),
                  text(client, "policy"),
                  text(client, "expires"),
                  text(client, "by")));
    }
  }

  @Command(
      name = "revoke",
      description = "End a client, with its open requests, leases and grants.")
  static final class Revoke extends ControlCall {
    @Parameters(paramLabel = "NAME")
    private String name = "";

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.change("DELETE", "/v1/clients/" + segment(name), "");
    }

    @Override
    List<String> describe(JsonNode client) {
      return List.of("Revoked " + text(client, "name"));
    }
  }
}
