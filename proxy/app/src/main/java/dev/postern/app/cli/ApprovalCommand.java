package dev.postern.app.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.control.live.ControlException;
import dev.postern.control.service.Proxies;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "approval",
    description = "Answer the requests that a rule with ask is holding.",
    subcommands = {
      ApprovalCommand.ListAll.class,
      ApprovalCommand.Approve.class,
      ApprovalCommand.Reject.class
    })
final class ApprovalCommand {
  private ApprovalCommand() {}

  @Command(name = "list", description = "Show each pending request, as it would be sent.")
  static final class ListAll extends ControlCall {
    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.list("/v1/approvals");
    }

    /** The sandbox's own text is indented, so that it cannot pass for another approval. */
    @Override
    List<String> describe(JsonNode held) {
      List<String> lines = new ArrayList<>();
      lines.add(
          "%s  %s  %s %s"
              .formatted(
                  text(held, "id"), text(held, "client"), text(held, "method"), text(held, "url")));
      lines.add(
          "  rule \"%s\", %s, since %s%s"
              .formatted(
                  text(held, "rule"),
                  held.has("credential")
                      ? "with credential " + text(held, "credential")
                      : "with no credential",
                  text(held, "since"),
                  held.path("waiting").asBoolean()
                      ? ""
                      : "; it has left, so a yes is for its next try"));
      texts(held, "refs").forEach(ref -> lines.add("  ref " + ref));
      texts(held, "operations").forEach(operation -> lines.add("  " + operation));
      texts(held, "headers").forEach(header -> lines.add("  > " + header));
      text(held, "body").lines().forEach(line -> lines.add("  | " + line));
      if (held.path("bodyCut").asBoolean()) {
        long bytes = held.path("bodyBytes").asLong();
        lines.add(
            bytes < 0
                ? "  The commits' content is not shown."
                : "  NOT ALL IS SHOWN: the body has " + bytes + " bytes");
      }
      return lines;
    }
  }

  @Command(name = "approve", description = "Let that one request go.")
  static final class Approve extends ControlCall {
    @Parameters(paramLabel = "ID")
    private String id = "";

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.change("POST", "/v1/approvals/" + segment(id) + "/approve", "");
    }

    @Override
    List<String> describe(JsonNode held) {
      boolean waiting = held.path("waiting").asBoolean();
      return List.of(
          "Approved " + id + (waiting ? "" : "; it goes if it is sent again within an hour"));
    }
  }

  @Command(name = "reject", description = "Refuse that request.")
  static final class Reject extends ControlCall {
    @Parameters(paramLabel = "ID")
    private String id = "";

    @Option(names = "--reason", paramLabel = "TEXT", description = "What the agent is told.")
    private @Nullable String reason;

    @Override
    JsonNode ask(Proxies proxies) throws ControlException {
      return proxies.change(
          "POST",
          "/v1/approvals/" + segment(id) + "/reject",
          body().put("reason", reason).toString());
    }

    @Override
    List<String> describe(JsonNode held) {
      return List.of("Rejected " + id);
    }
  }
}
