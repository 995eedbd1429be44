package dev.postern.app.cli;

import com.google.common.collect.Maps;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.tools.policy.lint.Explanation;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "explain",
    description = "Say how a policy decides a request, and why. Uses no network.")
final class PolicyExplainCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "FILE|DIR", description = "The policy.")
  private Path policy = Path.of("");

  @Parameters(index = "1", paramLabel = "METHOD", description = "Such as GET.")
  private String method = "";

  @Parameters(index = "2", paramLabel = "URL", description = "A whole http or https URL.")
  private String url = "";

  @Option(names = "--name", paramLabel = "NAME", description = "Which of a folder's policies.")
  private @Nullable String name;

  @Option(
      names = "--operation",
      paramLabel = "'TYPE NAME'",
      description = "What the body asks for: 'tool read_issue', 'mutation addComment', 'model m'.")
  private List<String> operations = new ArrayList<>();

  @Option(names = "--argument", paramLabel = "NAME=VALUE", description = "A tool's argument.")
  private Map<String, String> arguments = new HashMap<>();

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Mixin private final BaseOption base = new BaseOption();

  @Override
  public Integer call() throws Misconfigured {
    if (!Request.isWellFormed(method, url)) {
      System.err.println(
          "postern: give a method and a whole URL, as in GET https://example.com/path");
      return 2;
    }
    List<Operation> asked = new ArrayList<>();
    try {
      for (String operation : operations) {
        asked.add(Operation.parse(operation).with(Maps.transformValues(arguments, List::of)));
      }
    } catch (Refused malformed) {
      System.err.println("postern: --operation: " + malformed.detail());
      return 2;
    }
    Explanation explanation =
        Explanation.of(
            policy, name, base.name, new Explanation.Question(method, url, asked), Instant.now());
    System.out.print(json ? explanation.json() : explanation.text());
    return explanation.isAllowed() ? 0 : 1;
  }
}
