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
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One policy file, loaded whatever became of its neighbours.
 *
 * @param text good for finding ASCII and counting lines, even if the file is not valid text
 * @param policy joined to those that it extends; null if there are problems
 */
public record LoadedFile(Path path, String text, @Nullable Policy policy, List<String> problems) {
  /**
   * Each of the folder's files; or the file, and then those beside it that it extends. Read errors
   * come first, under the path that was given.
   */
  public static List<LoadedFile> allIn(Path fileOrFolder, @Nullable String base) {
    List<String> errors = new ArrayList<>();
    List<Path> paths = new ArrayList<>();
    boolean isFolder = Files.isDirectory(fileOrFolder);
    try {
      paths.addAll(isFolder ? PolicyLoader.list(fileOrFolder) : List.of(fileOrFolder));
      if (paths.isEmpty()) {
        errors.add(PolicyLoader.holdsNoPolicy(fileOrFolder));
      }
    } catch (Misconfigured e) {
      errors.add(String.valueOf(e.getMessage()));
    }
    List<LoadedFile> files = new ArrayList<>();
    Map<String, Path> names = new HashMap<>();
    for (int i = 0; i < paths.size(); i++) {
      try {
        LoadedFile file = parse(paths.get(i), YamlFile.content(paths.get(i)), names);
        files.add(file);
        if (!isFolder && file.policy != null) {
          Stream<String> needed = Stream.concat(file.policy.parentNames(), Stream.ofNullable(base));
          Inheritance.filesBeside(fileOrFolder, needed).stream()
              .filter(beside -> !paths.contains(beside))
              .forEachOrdered(paths::add);
        }
      } catch (Misconfigured e) {
        errors.add(String.valueOf(e.getMessage()));
      }
    }
    join(files, List.of(), base);
    if (!errors.isEmpty()) {
      files.add(0, new LoadedFile(fileOrFolder, "", null, errors));
    }
    return files;
  }

  /** The texts as they would load beside these policies, with no change to anything in force. */
  public static List<LoadedFile> trial(
      List<PolicyText> texts, List<Policy> beside, @Nullable String base) {
    List<Policy> own = beside.stream().map(policy -> policy.parts().get(0)).toList();
    Map<String, Path> names = new HashMap<>();
    own.forEach(policy -> names.put(policy.name(), Path.of(policy.source().fileName())));
    List<LoadedFile> files = new ArrayList<>();
    for (PolicyText text : texts) {
      LoadedFile file = parse(text.path(), text.content(), names);
      try {
        if (file.policy != null) {
          text.permitted(file.policy);
        }
        files.add(file);
      } catch (Misconfigured e) {
        files.add(
            new LoadedFile(file.path, file.text, null, List.of(String.valueOf(e.getMessage()))));
      }
    }
    join(files, own, base);
    return files;
  }

  private static void join(List<LoadedFile> files, List<Policy> beside, @Nullable String base) {
    while (true) {
      List<LoadedFile> before = List.copyOf(files);
      Stream<Policy> good = files.stream().map(LoadedFile::policy).filter(Objects::nonNull);
      Inheritance inheritance =
          new Inheritance(Stream.concat(beside.stream(), good).toList(), base);
      files.replaceAll(file -> file.checkedBy(inheritance));
      if (files.equals(before)) {
        files.replaceAll(file -> file.joinedBy(inheritance));
        return;
      }
    }
  }

  private LoadedFile checkedBy(Inheritance inheritance) {
    String problem = policy == null ? null : inheritance.problem(policy, path);
    return problem == null ? this : new LoadedFile(path, text, null, List.of(problem));
  }

  private LoadedFile joinedBy(Inheritance inheritance) {
    return policy == null
        ? this
        : new LoadedFile(path, text, inheritance.joined(policy, null), problems);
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
