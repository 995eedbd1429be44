package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.toolenv.Shell;
import dev.postern.tools.policy.starter.Agent;
import dev.postern.tools.policy.starter.Machine;
import dev.postern.tools.policy.starter.StarterPolicy;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "init",
    description = "Draft a policy from the registries that npm, pip, Maven, Go, cargo and apt use.")
final class PolicyInitCommand implements Callable<Integer> {
  @Option(names = "--out", paramLabel = "FILE", description = "Write a new file, not to stdout.")
  private @Nullable Path out;

  @Option(
      names = "--agent",
      paramLabel = "NAME",
      converter = AgentName.class,
      description = "Add an agent's preset and key: claude-code, codex or gemini-cli.")
  private @Nullable Agent agent;

  @Override
  public Integer call() throws Misconfigured {
    String draft = StarterPolicy.draft(Machine.current(), agent);
    if (agent != null) {
      String variable = agent.keyVariable(System.getenv());
      if (System.getenv().getOrDefault(variable, "").isBlank()) {
        System.err.println("postern: " + variable + " is not set; export your key before exec");
      }
    }
    if (out == null) {
      System.out.print(draft);
      return 0;
    }
    try {
      Files.writeString(out, draft, StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      throw new Misconfigured(out + ": it exists, and was left as it is (name a new file)", e);
    } catch (IOException e) {
      throw new Misconfigured(
          out + ": cannot be written (check that its folder exists and is writable)", e);
    }
    String file = Shell.quote(out.toString());
    String next =
        agent == null ? "policy check " + file : "exec --policy " + file + " -- " + agent.command();
    System.err.println("Wrote " + out + ". Read it, then run: postern " + next);
    return 0;
  }

  static final class AgentName implements ITypeConverter<Agent> {
    @Override
    public Agent convert(String name) {
      List<String> names = Agent.ALL.stream().map(Agent::preset).toList();
      if (!names.contains(name)) {
        throw new TypeConversionException("write one of " + String.join(", ", names));
      }
      return Agent.ALL.get(names.indexOf(name));
    }
  }
}
