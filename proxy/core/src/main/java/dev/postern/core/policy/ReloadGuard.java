package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.Optional;

/** May refuse an edit that is valid in itself. The policy in force then stays. */
public interface ReloadGuard {
  ReloadGuard NONE = (file, edited, mayWiden) -> Optional.empty();

  /** {@code mayWiden} is false only where the edit provably allows nothing new. */
  Optional<String> objection(Path file, Policy edited, boolean mayWiden);
}
