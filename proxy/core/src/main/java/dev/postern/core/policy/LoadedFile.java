package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One policy file, loaded whatever became of its neighbours.
 *
 * @param text good for finding ASCII and counting lines, even if the file is not valid text
 * @param policy null if there are problems
 */
public record LoadedFile(Path path, String text, @Nullable Policy policy, List<String> problems) {
  /** The file, or each of the folder's policy files. */
  public static List<LoadedFile> allIn(Path fileOrFolder) {
    return PolicyFiles.loadEach(fileOrFolder);
  }
}
