package dev.postern.core.git;

import java.util.List;
import java.util.Set;

/** What a push asks for, before its pack. Git probes a server with a push of no commands. */
public record Push(List<Command> commands, Set<String> capabilities) {
  /** Git takes a capability with any value, as {@code push-options=1}, for the capability. */
  public boolean hasOptions() {
    return capabilities.stream().anyMatch(name -> name.startsWith("push-options"));
  }

  /**
   * One ref to make, move or delete.
   *
   * @param ref its bytes, one char each
   */
  public record Command(String oldId, String newId, String ref) {
    public boolean deletes() {
      return newId.chars().allMatch(c -> c == '0');
    }

    /** Whether this byte of a ref must be escaped for the ref to be read as a path. */
    public static boolean needsEscape(int c) {
      return c > '~' || c == '%' || c == '#' || c == ';';
    }
  }
}
