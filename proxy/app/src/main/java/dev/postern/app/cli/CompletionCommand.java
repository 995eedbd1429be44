package dev.postern.app.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
    name = "completion",
    description = "Print completions for bash and zsh. Use: source <(postern completion)")
final class CompletionCommand implements Runnable {
  @Override
  public void run() {
    System.out.print(AutoComplete.bash("postern", Main.commandLine(new String[0])));
  }
}
