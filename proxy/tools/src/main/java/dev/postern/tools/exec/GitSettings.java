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
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Finds the hooks and config files of repositories: they name programs that git runs unconfined.
 */
final class GitSettings {
  private static final int SEARCH_DEPTH = 4;
  private static final String PATH_KEYS =
      "^(core\\.hookspath|include(if\\..*)?\\.path|extensions\\.worktreeconfig)$";

  /** {@code origin} is the file that sets the key. */
  private record Setting(String origin, String key, String value) {}

  private final Set<Path> folders = new TreeSet<>();
  private final Set<Path> files = new TreeSet<>();
  private final Set<Path> redirects = new TreeSet<>();
  private final Predicate<Path> isWritable;

  /** Looks in the working folder and a few levels below it, and at the top of the others. */
  GitSettings(Path work, List<Path> others, Predicate<Path> isWritable) throws IOException {
    this.isWritable = isWritable;
    search(work, SEARCH_DEPTH);
    for (Path folder : others) {
      search(folder, 1);
    }
  }

  /** These need not exist. */
  Set<Path> folders() {
    return folders;
  }

  /** These need not exist, and git reads an empty one as it does a missing one. */
  Set<Path> files() {
    return files;
  }

  /** Files whose creation would make git take its hooks and config from another folder. */
  Set<Path> redirects() {
    return redirects;
  }

  /** A system-level config for the sandbox: the machine's, and the user's name and email. */
  static byte[] identity() {
    StringBuilder config = new StringBuilder("[include]\npath = /etc/gitconfig\n[user]\n");
    for (Setting setting : query("^user\\.(name|email)$", ISO_8859_1, "config")) {
      String value = setting.value().replaceAll("[\\\\\"]", "\\\\$0").replace("\n", "\\n");
      config.append("%s = \"%s\"\n".formatted(setting.key().substring("user.".length()), value));
    }
    return config.toString().getBytes(ISO_8859_1);
  }

  /** A path of the repository that holds the working folder, by its option of rev-parse. */
  static Optional<Path> locate(String option) {
    String path = new String(git(List.of("rev-parse", option)), UTF_8).strip();
    return path.isEmpty() ? Optional.empty() : Optional.of(HostPaths.real(Path.of(path)));
  }

  private void search(Path folder, int depth) throws IOException {
    HostPaths.walk(
        folder,
        depth,
        (path, attributes) -> {
          if (HostPaths.isLocked(path)) {
            folders.add(path);
          } else if (name(path).equals(".git") && !Files.isDirectory(path)) {
            // The pointer of a submodule or a linked worktree.
            files.add(path);
          } else if (name(path).equals(".git") || (path.equals(folder) && isBare(path))) {
            addGitFolder(path, parent(path));
            // If its .git is damaged, git takes a folder with a HEAD for the repository.
            redirects.add(path.resolveSibling("HEAD"));
            return false;
          }
          return !name(path).equals("node_modules");
        });
  }

  private static boolean isBare(Path folder) {
    return Files.isRegularFile(folder.resolve("config"))
        && (name(folder).endsWith(".git") || Files.exists(folder.resolve("HEAD")));
  }

  /** Goes by the files that are guarded, since an earlier command may have moved any other. */
  private void addInner(Path folder, Path workTree) {
    if (HostPaths.isLocked(folder)) {
      folders.add(folder);
    } else if (Files.isRegularFile(folder.resolve("config"))
        || Files.isRegularFile(folder.resolve("commondir"))) {
      addGitFolder(folder, workTree);
    } else {
      // A submodule's name may hold slashes.
      subfolders(folder).forEach(inner -> addInner(inner, workTree));
    }
  }

  /** Git would prune a linked worktree that the sandbox does not show. */
  private void addWorktree(Path folder) {
    Path pointer = folder.resolve("gitdir");
    files.add(pointer);
    try {
      if (!isWritable.test(HostPaths.real(folder.resolve(Files.readString(pointer).strip())))) {
        folders.add(folder);
      }
    } catch (IOException | InvalidPathException damaged) {
      folders.add(folder);
    }
  }

  private void addGitFolder(Path folder, Path workTree) {
    Path redirect = folder.resolve("commondir");
    boolean linked = Files.exists(redirect);
    if (linked) {
      files.add(redirect);
    } else {
      redirects.add(redirect);
    }
    if (name(parent(folder)).equals("worktrees") && linked) {
      addWorktree(folder);
    } else {
      files.add(folder.resolve("config"));
      addHooks(folder.resolve("hooks"));
    }
    // By file as well, because git skips the config of a folder that it finds damaged.
    List<Setting> settings = query(PATH_KEYS, UTF_8, "--git-dir", folder.toString(), "config");
    settings.addAll(query(PATH_KEYS, UTF_8, "config", "--includes", "--file", folder + "/config"));
    for (Setting setting : settings) {
      String value = setting.value();
      String path = value.startsWith("~/") ? System.getenv("HOME") + value.substring(1) : value;
      switch (setting.key()) {
        case "core.hookspath" -> addHooks(workTree.resolve(path));
        case "extensions.worktreeconfig" -> files.add(folder.resolve("config.worktree"));
        default -> files.add(Path.of(setting.origin()).toAbsolutePath().resolveSibling(path));
      }
    }
    for (String kind : List.of("modules", "worktrees")) {
      addInner(folder.resolve(kind), workTree);
    }
  }

  private void addHooks(Path folder) {
    folders.add(folder);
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
  private static List<Setting> query(String keys, Charset charset, String... command) {
    List<String> line = new ArrayList<>(List.of(command));
    Collections.addAll(line, "--null", "--show-origin", "--get-regexp", keys);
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
