package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One policy file, loaded whatever became of its neighbours.
 *
 * @param text good for finding ASCII and counting lines, even if the file is not valid text
 * @param policy null if there are problems
 */
public record LoadedFile(Path path, String text, @Nullable Policy policy, List<String> problems) {
  /** The file, or each of the folder's. Read errors come first, under the path that was given. */
  public static List<LoadedFile> allIn(Path fileOrFolder) {
    List<String> errors = new ArrayList<>();
    List<Path> paths = List.of();
    try {
      paths =
          Files.isDirectory(fileOrFolder) ? PolicyLoader.list(fileOrFolder) : List.of(fileOrFolder);
      if (paths.isEmpty()) {
        errors.add(PolicyLoader.holdsNoPolicy(fileOrFolder));
      }
    } catch (Misconfigured e) {
      errors.add(String.valueOf(e.getMessage()));
    }
    List<LoadedFile> files = new ArrayList<>();
    Map<String, Path> names = new HashMap<>();
    for (Path path : paths) {
      try {
        files.add(parse(path, YamlFile.content(path), names));
      } catch (Misconfigured e) {
        errors.add(String.valueOf(e.getMessage()));
      }
    }
    if (!errors.isEmpty()) {
      files.add(0, new LoadedFile(fileOrFolder, "", null, errors));
    }
    return files;
  }

  private static LoadedFile parse(Path path, byte[] content, Map<String, Path> names) {
    // Without its NULs, ASCII reads the same in every encoding that an editor writes.
    String text = new String(content, ISO_8859_1).replace("\0", "");
    try {
      return new LoadedFile(path, text, PolicyReader.read(path, content, names), List.of());
    } catch (Misconfigured e) {
      return new LoadedFile(path, text, null, String.valueOf(e.getMessage()).lines().toList());
    }
  }
}
