package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.state.InUse;
import java.nio.file.Path;
import java.util.UUID;

/** An audit log whose chain is kept apart from the state folder's own. */
record OpenLog(AuditLog log, Path file) {
  /** The log that the operator named if it is free, or else the first free one of exec's own. */
  static OpenLog forExec(Config config) throws Misconfigured {
    LogSlots slots = LogSlots.ofExec(config);
    Path named = config.audit().file();
    if (named != null
        && !named.equals(Path.of("/dev/stdout"))
        && !named.equals(config.stateDir().resolve(LogSlots.NAME))) {
      try {
        Path chain =
            slots
                .folder()
                .resolve(UUID.nameUUIDFromBytes(named.toString().getBytes(UTF_8)).toString());
        // No rotation: the file that followed would be one that the command can write.
        return slots.open(named, 0, chain);
      } catch (InUse e) {
        System.err.println("postern: another Postern is writing " + named + "; using another log");
      }
    }
    return slots.firstFree();
  }
}
