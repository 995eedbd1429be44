package dev.postern.app.cli;

import dev.postern.core.policy.Preset;
import dev.postern.core.yaml.Spelling;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "presets", description = "List the presets, or print one.")
final class PolicyPresetsCommand implements Callable<Integer> {
  @Parameters(arity = "0..1", paramLabel = "NAME", description = "The preset to print.")
  private @Nullable String name;

  @Override
  public Integer call() {
    if (name == null) {
      for (Preset preset : Preset.all()) {
        String entry = "{preset: " + preset.name() + (preset.needsHost() ? ", host: HOST}" : "}");
        System.out.printf("%-29s%s%n", entry, preset.about());
      }
      return 0;
    }
    Preset preset = Preset.named(name);
    if (preset == null) {
      System.err.println(
          "postern: there is no such preset (" + Spelling.hint(name, Preset.NAMES) + ")");
      return 2;
    }
    System.out.print(preset.text());
    return 0;
  }
}
