package dev.postern.core.policy;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Where one policy file stands. A folder that is empty or cannot be listed has a status too.
 *
 * @param name of the policy in force; with none, the name that the file gives, or else its own
 * @param inForce the last good revision, if there has been one
 * @param problems why the file's present content is not in force, one on each line
 */
public record PolicyStatus(
    Path path, String name, @Nullable Policy inForce, @Nullable String problems) {
  public String fileName() {
    return String.valueOf(path.getFileName());
  }
}
