package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.InUse;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/** The audit log of one {@code exec}. Its chain is its own, so the state folder stays unclaimed. */
record ExecLog(AuditLog log, Path file) {
  private static final String NAME = "audit.jsonl";
  private static final String CHAINS = "exec";

  /** The log that the operator named if it is free, or else the first free one of exec's own. */
  static ExecLog open(Config config) throws Misconfigured {
    Path chains = config.stateDir().resolve(CHAINS);
    Path named = config.audit().file();
    if (named != null
        && !named.equals(Path.of("/dev/stdout"))
        && !named.equals(config.stateDir().resolve(NAME))) {
      try {
        Path chain =
            chains.resolve(UUID.nameUUIDFromBytes(named.toString().getBytes(UTF_8)).toString());
        // No rotation: the file that followed would be one that the command can write.
        return open(config, named, 0, chain);
      } catch (InUse e) {
        System.err.println("postern: another Postern is writing " + named + "; using another log");
      }
    }
    for (int slot = 1; ; slot++) {
      Path chain = chains.resolve(Integer.toString(slot));
      try {
        return open(config, chain.resolve(NAME), config.audit().rotateBytes(), chain);
      } catch (InUse e) {
        // By another exec.
      }
    }
  }

  /** Writes the records that killed runs left, since no later run may ever use their chains. */
  static void recoverKilled(Config config) throws Misconfigured {
    Path chains = config.stateDir().resolve(CHAINS);
    if (!Files.isDirectory(chains)) {
      return;
    }
    try (DirectoryStream<Path> all = Files.newDirectoryStream(chains, Files::isDirectory)) {
      for (Path chain : all) {
        try {
          recover(config, chain);
        } catch (InUse e) {
          // Its exec is still running.
        } catch (Misconfigured e) {
          System.err.println("postern: a killed exec's records must wait: " + e.getMessage());
        }
      }
    } catch (IOException e) {
      throw FileProblem.of(chains, "read it", e);
    }
  }

  private static void recover(Config config, Path chain) throws Misconfigured, IOException {
    Path log = AuditLog.unfinishedLog(chain);
    if (log != null) {
      // The log may lie where a command has since put a link to some other file.
      boolean inPlace = Files.isRegularFile(log) && log.toRealPath().equals(log);
      open(config, inPlace ? log : chain.resolve(NAME), 0, chain).log().close();
    }
  }

  private static ExecLog open(Config config, Path file, long rotateBytes, Path chain)
      throws Misconfigured {
    AuditSettings given = config.audit();
    AuditSettings own = new AuditSettings(file, rotateBytes, given.keepFiles(), given.signingKey());
    return new ExecLog(AuditLog.open(own, config.stateDir(), chain), file);
  }
}
