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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** What a policy file or folder held at one moment. */
final class PolicyFiles {
  private final Map<Path, byte[]> contents = new LinkedHashMap<>();
  private final List<String> unreadable = new ArrayList<>();

  PolicyFiles(Path fileOrFolder) {
    List<Path> files = List.of();
    try {
      files = Files.isDirectory(fileOrFolder) ? list(fileOrFolder) : List.of(fileOrFolder);
      if (files.isEmpty()) {
        unreadable.add(holdsNoPolicy(fileOrFolder));
      }
    } catch (Misconfigured e) {
      unreadable.add(String.valueOf(e.getMessage()));
    }
    for (Path file : files) {
      try {
        contents.put(file, YamlFile.content(file));
      } catch (Misconfigured e) {
        unreadable.add(String.valueOf(e.getMessage()));
      }
    }
  }

  /** All the policies, or the problems of all the files. */
  PolicySet load() throws Misconfigured {
    List<String> problems = new ArrayList<>(unreadable);
    List<Policy> policies = new ArrayList<>();
    Map<String, Path> names = new HashMap<>();
    for (Map.Entry<Path, byte[]> file : contents.entrySet()) {
      try {
        policies.add(PolicyReader.read(file.getKey(), file.getValue(), names));
      } catch (Misconfigured e) {
        problems.add(String.valueOf(e.getMessage()));
      }
    }
    if (!problems.isEmpty()) {
      throw new Misconfigured(String.join("\n", problems));
    }
    return PolicySet.of(policies);
  }

  /** As {@link #load}, but one bad file does not hide the good ones. */
  List<LoadedFile> loadEach(Path given) {
    List<LoadedFile> files = new ArrayList<>();
    if (!unreadable.isEmpty()) {
      files.add(new LoadedFile(given, "", null, List.copyOf(unreadable)));
    }
    Map<String, Path> names = new HashMap<>();
    contents.forEach(
        (path, content) -> {
          // Without its NULs, ASCII reads the same in every encoding that an editor writes.
          String text = new String(content, ISO_8859_1).replace("\0", "");
          try {
            files.add(
                new LoadedFile(path, text, PolicyReader.read(path, content, names), List.of()));
          } catch (Misconfigured e) {
            files.add(
                new LoadedFile(path, text, null, String.valueOf(e.getMessage()).lines().toList()));
          }
        });
    return files;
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
