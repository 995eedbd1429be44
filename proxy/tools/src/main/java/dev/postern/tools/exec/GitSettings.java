package dev.postern.tools.exec;

import static dev.postern.tools.exec.HostPaths.name;
import static dev.postern.tools.exec.HostPaths.parent;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;

/**
 * Finds the hooks and config files of repositories: they name programs that git runs unconfined.
 */
final class GitSettings {
  private static final int SEARCH_DEPTH = 4;
  private static final String PATH_KEYS =
      "^(core\\.hookspath|include(if\\..*)?\\.path|extensions\\.worktreeconfig)$";

  /** {@code origin} is the file that sets the key. */
  private record Setting(String origin, String key, String value) {}

  private final Set<Path> hookFolders = new TreeSet<>();
  private final Set<Path> files = new TreeSet<>();
  private final Set<Path> redirects = new TreeSet<>();

  /** Looks in the working folder and a few levels below it, and at the top of the others. */
  GitSettings(Path work, List<Path> others) throws IOException {
    search(work, SEARCH_DEPTH);
    for (Path folder : others) {
      search(folder, 1);
    }
  }

  /** These need not exist. */
  Set<Path> hookFolders() {
    return hookFolders;
  }

  /** These need not exist, and git reads an empty one as it does a missing one. */
  Set<Path> files() {
    return files;
  }

  /** Absent files that would make git take its hooks and config from another folder. */
  Set<Path> redirects() {
    return redirects;
  }

  /** A system-level config for the sandbox: the machine's, and the user's name and email. */
  static byte[] identity() {
    StringBuilder config = new StringBuilder("[include]\npath = /etc/gitconfig\n[user]\n");
    for (Setting setting : query(List.of(), "^user\\.(name|email)$", ISO_8859_1)) {
      String value = setting.value().replaceAll("[\\\\\"]", "\\\\$0").replace("\n", "\\n");
      config.append("%s = \"%s\"\n".formatted(setting.key().substring("user.".length()), value));
    }
    return config.toString().getBytes(ISO_8859_1);
  }

  /** The git folder of the repository that holds the working folder. */
  static Optional<Path> enclosingRepository() {
    String path = new String(git(List.of("rev-parse", "--git-common-dir")), UTF_8).strip();
    return path.isEmpty() ? Optional.empty() : Optional.of(HostPaths.real(Path.of(path)));
  }

  private void search(Path folder, int depth) throws IOException {
    HostPaths.walk(
        folder,
        depth,
        (path, attributes) -> {
          if (name(path).equals(".git") && !Files.isDirectory(path)) {
            // The pointer of a submodule or a linked worktree.
            files.add(path);
          } else if (name(path).equals(".git") || (path.equals(folder) && isGitFolder(path))) {
            addGitFolder(path, parent(path));
            return false;
          }
          return !name(path).equals("node_modules");
        });
  }

  private static boolean isGitFolder(Path folder) {
    return Files.isRegularFile(folder.resolve("HEAD"))
        && (Files.exists(folder.resolve("refs")) || Files.exists(folder.resolve("commondir")));
  }

  private void addGitFolder(Path folder, Path workTree) {
    if (!isGitFolder(folder)) {
      // A submodule's name may hold slashes.
      subfolders(folder).forEach(inner -> addGitFolder(inner, workTree));
      return;
    }
    Path redirect = folder.resolve("commondir");
    if (Files.exists(redirect)) {
      files.add(redirect);
    } else {
      redirects.add(redirect);
      files.add(folder.resolve("config"));
      addHooks(folder.resolve("hooks"));
    }
    for (Setting setting : query(List.of("--git-dir", folder.toString()), PATH_KEYS, UTF_8)) {
      String value = setting.value();
      String path = value.startsWith("~/") ? System.getenv("HOME") + value.substring(1) : value;
      switch (setting.key()) {
        case "core.hookspath" -> addHooks(workTree.resolve(path));
        case "extensions.worktreeconfig" -> files.add(folder.resolve("config.worktree"));
        default -> files.add(Path.of(setting.origin()).toAbsolutePath().resolveSibling(path));
      }
    }
    for (String kind : List.of("modules", "worktrees")) {
      subfolders(folder.resolve(kind)).forEach(inner -> addGitFolder(inner, workTree));
    }
  }

  private void addHooks(Path folder) {
    hookFolders.add(folder);
    HostPaths.list(folder).stream()
        .filter(hook -> Files.isSymbolicLink(hook) && Files.exists(hook))
        .forEach(files::add);
  }

  private static List<Path> subfolders(Path folder) {
    return HostPaths.list(folder).stream()
        .filter(path -> Files.isDirectory(path) && !Files.isSymbolicLink(path))
        .toList();
  }

  /** Git alone knows how its includes resolve. */
  private static List<Setting> query(List<String> options, String keys, Charset charset) {
    List<String> line = new ArrayList<>(options);
    Collections.addAll(line, "config", "--null", "--show-origin", "--get-regexp", keys);
    List<Setting> settings = new ArrayList<>();
    String[] fields = new String(git(line), charset).split("\0", -1);
    for (int i = 0; i + 1 < fields.length; i += 2) {
      String[] pair = fields[i + 1].split("\n", 2);
      String value = pair.length == 2 ? pair[1] : "true";
      settings.add(new Setting(fields[i].replaceFirst("^file:", ""), pair[0], value));
    }
    return settings;
  }

  /** Only for subcommands that run no program of the repository's. Empty if there is no git. */
  private static byte[] git(List<String> arguments) {
    ProcessBuilder builder = new ProcessBuilder("git").redirectError(Redirect.DISCARD);
    builder.command().addAll(arguments);
    try {
      Process git = builder.start();
      // An included file could be a pipe that nothing writes.
      CompletableFuture.delayedExecutor(10, SECONDS).execute(git::destroyForcibly);
      return git.getInputStream().readAllBytes();
    } catch (IOException noGit) {
      return new byte[0];
    }
  }
}
