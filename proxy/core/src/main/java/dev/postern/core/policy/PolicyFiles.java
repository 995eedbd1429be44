package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Lists and loads the files of a policy folder. */
final class PolicyFiles {
  private PolicyFiles() {}

  /** Loads each file independently. Read errors come first, under the path that was given. */
  static List<LoadedFile> loadEach(Path fileOrFolder) {
    List<Path> paths;
    try {
      paths = Files.isDirectory(fileOrFolder) ? list(fileOrFolder) : List.of(fileOrFolder);
    } catch (Misconfigured e) {
      return List.of(unreadable(fileOrFolder, List.of(String.valueOf(e.getMessage()))));
    }
    List<String> errors = new ArrayList<>();
    if (paths.isEmpty()) {
      errors.add(holdsNoPolicy(fileOrFolder));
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
      files.add(0, unreadable(fileOrFolder, errors));
    }
    return files;
  }

  private static LoadedFile unreadable(Path path, List<String> errors) {
    return new LoadedFile(path, "", null, errors);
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

  /** In the order of their names. */
  static List<Path> list(Path folder) throws Misconfigured {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.filter(PolicyFiles::isPolicy).sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      throw new Misconfigured(
          folder
              + ": the folder cannot be listed (check that it exists, and let Postern's user read it)",
          e);
    }
  }

  static String holdsNoPolicy(Path folder) {
    return folder + ": the folder holds no policy (add a .yaml or .yml file)";
  }

  /** A leading dot marks editors' files and a ConfigMap's {@code ..data}. */
  private static boolean isPolicy(Path entry) {
    String name = String.valueOf(entry.getFileName()).toLowerCase(Locale.ROOT);
    return !name.startsWith(".")
        && (name.endsWith(".yaml") || name.endsWith(".yml"))
        && !Files.isDirectory(entry);
  }
}
