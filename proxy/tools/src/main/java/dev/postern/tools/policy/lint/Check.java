package dev.postern.tools.policy.lint;

import dev.postern.core.policy.LoadedFile;
import dev.postern.core.policy.Policy;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.PastedSecrets;
import dev.postern.tools.policy.lint.Finding.Severity;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The errors, failed tests and warnings of some policy files, by file and then by line. */
public record Check(List<Finding> findings, int files, int tests) {
  private static final Pattern PROBLEM = Pattern.compile("(?s)(.*?)(?::([0-9]{1,9}))?: (.*)");
  private static final Pattern IGNORE = Pattern.compile("# *lint: *ignore +([a-z, -]+)");

  /** Each file or folder is loaded as the proxy would load it: names must differ within one. */
  public static Check of(List<Path> filesAndFolders, @Nullable String base, Instant now) {
    return of(
        filesAndFolders.stream().flatMap(path -> LoadedFile.allIn(path, base).stream()).toList(),
        now);
  }

  public static Check of(List<LoadedFile> loaded, Instant now) {
    Set<Finding> findings = new LinkedHashSet<>();
    Set<Path> files = new HashSet<>();
    int tests = 0;
    for (LoadedFile file : loaded) {
      Policy policy = files.add(file.path()) ? file.policy() : null;
      tests += policy == null ? 0 : policy.tests().size();
      findings.addAll(findingsIn(file, policy, now));
    }
    return new Check(List.copyOf(findings), files.size(), tests);
  }

  public boolean passes(boolean strict) {
    return count(Severity.ERROR) == 0 && (!strict || count(Severity.WARNING) == 0);
  }

  long count(Severity severity) {
    return findings.stream().filter(finding -> finding.severity() == severity).count();
  }

  /** {@code policy} is null if the file does not load, or was checked already. */
  private static List<Finding> findingsIn(LoadedFile file, @Nullable Policy policy, Instant now) {
    List<String> lines = file.text().lines().toList();
    PastedSecrets secrets = new PastedSecrets(file.text());
    List<Finding> found = new ArrayList<>();
    secrets.kinds().forEach((line, kind) -> found.add(pasted(file.path(), line, kind)));
    file.problems().forEach(problem -> found.add(invalid(file.path().toString(), problem)));
    if (policy != null) {
      found.addAll(Expectations.failures(policy, now));
      found.addAll(Lint.findings(policy.parts().get(0), now));
    }
    return found.stream()
        .filter(finding -> !isIgnored(finding, lines))
        .sorted(Comparator.comparingInt(finding -> finding.location().line()))
        .map(finding -> finding.reworded(secrets::hiddenIn))
        .toList();
  }

  private static Finding pasted(Path file, int line, String kind) {
    return Finding.warning(
        "pasted-secret",
        new Location(file.toString(), line),
        "this line holds what looks like " + kind,
        "revoke it, and give a credential its secret with vault, file or fromEnv");
  }

  /** The loader's problems are lines of "file:line: message", or "file: message". */
  private static Finding invalid(String file, String problem) {
    boolean own = problem.startsWith(file.replaceAll("\\p{Cc}", " ") + ":");
    int from = own ? file.length() : 0;
    Matcher parts = PROBLEM.matcher(problem.substring(from));
    if (!parts.matches()) {
      return new Finding(Severity.ERROR, "invalid", new Location(file, 0), problem);
    }
    int line = parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2));
    Location location = new Location(own ? file : parts.group(1), line);
    return new Finding(Severity.ERROR, "invalid", location, parts.group(3));
  }

  /** By a comment on its line, or alone on the line above. An error cannot be. */
  private static boolean isIgnored(Finding finding, List<String> lines) {
    int index = finding.location().line() - 1;
    if (finding.severity() == Severity.ERROR || index < 0 || index >= lines.size()) {
      return false;
    }
    String above = index == 0 ? "" : lines.get(index - 1).strip();
    return ignores(lines.get(index), finding) || (above.startsWith("#") && ignores(above, finding));
  }

  private static boolean ignores(String line, Finding finding) {
    Matcher comment = IGNORE.matcher(line);
    return comment.find() && List.of(comment.group(1).split("[, ]+", -1)).contains(finding.code());
  }
}
