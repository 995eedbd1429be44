package dev.postern.core.yaml;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * One YAML document and the problems found in it. Reading a bad value notes a problem and gives
 * null, so that one run reports them all. Use nothing that was read until {@link #check} passes.
 *
 * <pre>{@code
 * YamlFile file = YamlFile.read(path);
 * YamlMap top = file.root().map("version", "timeout", "ranges");   // any other key is a problem
 * top.require("version").integer(1, 1);
 * Duration timeout = requireNonNullElse(top.get("timeout").duration(), DEFAULT);
 * List<Cidr> ranges = top.get("ranges").listOf(Cidr::parse);
 * file.check();   // throws with one "file:line: message (fix)" for each problem
 * }</pre>
 */
public final class YamlFile {
  public static final int MAX_BYTES = 16 << 20;

  /** The bytes, the decoder's buffer and the text, of which the last two take two for each. */
  private static final int DECODING_FACTOR = 5;

  private static final int MAX_SHOWN = 50;

  /** Problems beyond this much text are only counted. */
  private static final int MAX_PROBLEM_CHARACTERS = 200_000;

  private record Problem(Location location, String message) {}

  private final Path path;
  private final String text;
  private final Node root;
  private final Set<Problem> problems = new LinkedHashSet<>();
  private final MemoryBudget forValues;
  private long problemCharacters;
  private int problemsNotKept;

  private YamlFile(Path path, String text, Node root, MemoryBudget forValues) {
    this.forValues = forValues;
    this.text = text;
    this.path = path;
    this.root = root;
  }

  /** Throws at once if the file cannot be read, is empty or is not YAML. */
  public static YamlFile read(Path path) throws Misconfigured {
    return parse(path, content(path));
  }

  /** As {@link #read}, for content already in hand. */
  public static YamlFile parse(Path path, byte[] content) throws Misconfigured {
    try {
      return parse(path, content, new MemoryBudget(Long.MAX_VALUE));
    } catch (MemoryBudget.Exceeded e) {
      throw new Misconfigured(path + ": " + e.getMessage(), e);
    }
  }

  /**
   * For a reader that keeps much of what it reads. The file's text is charged to {@code kept}, and
   * so is each value whenever it is read, since an alias may be read many times. The caller catches
   * {@link MemoryBudget.Exceeded}.
   */
  public static YamlFile parse(Path path, byte[] content, MemoryBudget kept) throws Misconfigured {
    Decoded source = Decoded.of(path.toString(), content);
    kept.charge(bytesOf(source.text()));
    return new YamlFile(path, source.text(), new Composer(source).compose(), kept);
  }

  /** A file's bytes, up to 16 MiB and a sixteenth of the heap. */
  public static byte[] content(Path path) throws Misconfigured {
    if (Files.isDirectory(path)) {
      throw new Misconfigured(path + ": this is a folder (name a YAML file)");
    }
    try (InputStream in = Files.newInputStream(path)) {
      long size = Files.size(path); // 0 for a pipe.
      checkSize(path, size);
      MemoryBudget.requireFree(size * DECODING_FACTOR);
      byte[] content = in.readNBytes((int) Math.min(MAX_BYTES, MemoryBudget.HEAP / 16) + 1);
      checkSize(path, content.length);
      return content;
    } catch (MemoryBudget.Exceeded e) {
      throw new Misconfigured(path + ": " + e.getMessage(), e);
    } catch (NoSuchFileException e) {
      throw new Misconfigured(path + ": no such file (check the path)", e);
    } catch (AccessDeniedException e) {
      throw new Misconfigured(path + ": permission denied (let Postern's user read it)", e);
    } catch (IOException e) {
      throw new Misconfigured(path + ": cannot be read: " + e.getMessage(), e);
    }
  }

  private static void checkSize(Path path, long size) throws Misconfigured {
    if (size > MAX_BYTES) {
      throw new Misconfigured(path + ": the file is larger than 16 MiB");
    }
    if (size > MemoryBudget.HEAP / 16) {
      throw new Misconfigured(path + ": " + MemoryBudget.tooLarge());
    }
  }

  /** The whole file, decoded, with no byte order mark. */
  public String text() {
    return text;
  }

  public YamlValue root() {
    return new YamlValue(this, "the file", root, locate(root));
  }

  /** Throws if any problem was noted, listing them by line, with pasted secrets hidden. */
  public void check() throws Misconfigured {
    if (problems.isEmpty()) {
      return;
    }
    PastedSecrets secrets = new PastedSecrets(text);
    String shown =
        problems.stream()
            .sorted(Comparator.comparingInt(problem -> problem.location().line()))
            .limit(MAX_SHOWN)
            .map(problem -> line(problem.location(), secrets.hiddenIn(problem.message())))
            .collect(Collectors.joining("\n"));
    int more = Math.max(0, problems.size() - MAX_SHOWN) + problemsNotKept;
    throw new Misconfigured(more > 0 ? shown + "\n" + path + ": and " + more + " more" : shown);
  }

  public void problem(Location location, String message) {
    if (problemCharacters > MAX_PROBLEM_CHARACTERS) {
      problemsNotKept++;
    } else if (problems.add(new Problem(location, message))) {
      problemCharacters += message.length();
    }
  }

  void countRead(String value) {
    forValues.charge(bytesOf(value));
  }

  /** What the characters of a string take on the heap, at most. */
  static long bytesOf(String text) {
    return (Host.isAscii(text) ? 1L : 2L) * text.length();
  }

  Location locate(Node node) {
    return new Location(path.toString(), node.line());
  }

  Path resolve(String other) {
    return path.toAbsolutePath().resolveSibling(other);
  }

  /** Messages quote the file, which must not break the line or drive a terminal. */
  static String line(Location location, String message) {
    return (location + ": " + message).replaceAll("\\p{Cc}", " ");
  }
}
