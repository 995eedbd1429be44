package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.InUse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * A folder of numbered logs, for proxies that run at the same time. Each takes the first that is
 * free, and continues its chain.
 */
record LogSlots(Config config, Path folder) {
  static final String NAME = "audit.jsonl";

  static LogSlots ofExec(Config config) {
    return new LogSlots(config, config.stateDir().resolve("exec"));
  }

  OpenLog firstFree() throws Misconfigured {
    for (int slot = 1; ; slot++) {
      Path chain = folder.resolve(Integer.toString(slot));
      try {
        return open(chain.resolve(NAME), config.audit().rotateBytes(), chain);
      } catch (InUse e) {
        // By another proxy.
      }
    }
  }

  /** {@code chain} is the folder of the chain's position and journal. */
  OpenLog open(Path file, long rotateBytes, Path chain) throws Misconfigured {
    AuditSettings own = config.audit().at(file, rotateBytes);
    return new OpenLog(AuditLog.open(own, config.stateDir(), chain), file);
  }

  /** Each log's current file. */
  List<Path> logs() throws IOException {
    return chains().stream().map(chain -> chain.resolve(NAME)).toList();
  }

  /** Writes the records that killed runs left, since no later run may ever use their chains. */
  void recoverKilled() throws Misconfigured {
    try {
      for (Path chain : chains()) {
        try {
          recover(chain);
        } catch (InUse e) {
          // Its proxy is still running.
        } catch (Misconfigured e) {
          System.err.println("postern: a killed run's records must wait: " + e.getMessage());
        }
      }
    } catch (IOException e) {
      throw FileProblem.of(folder, "read it", e);
    }
  }

  private List<Path> chains() throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> all = Files.list(folder)) {
      return all.filter(Files::isDirectory)
          .filter(chain -> String.valueOf(chain.getFileName()).matches("[0-9a-f-]+"))
          .sorted()
          .toList();
    }
  }

  private void recover(Path chain) throws Misconfigured, IOException {
    Path log = AuditLog.unfinishedLog(chain);
    if (log != null) {
      // The log may lie where a command has since put a link to some other file.
      boolean inPlace = Files.isRegularFile(log) && log.toRealPath().equals(log);
      open(inPlace ? log : chain.resolve(NAME), 0, chain).log().close();
    }
  }
}
