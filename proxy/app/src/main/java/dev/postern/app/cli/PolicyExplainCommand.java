package dev.postern.app.cli;

import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.policy.lint.Explanation;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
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

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Override
  public Integer call() throws Misconfigured {
    if (!Request.isWellFormed(method, url)) {
      System.err.println(
          "postern: give a method and a whole URL, as in GET https://example.com/path");
      return 2;
    }
    Explanation explanation = Explanation.of(policy, name, method, url, Instant.now());
    System.out.print(json ? explanation.json() : explanation.text());
    return explanation.isAllowed() ? 0 : 1;
  }
}
