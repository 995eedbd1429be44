package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.PathIndex;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.Sha256;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.MemoryBudget;
import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads one policy file. */
final class PolicyReader {
  /** The heap budget of all policies. A reload needs as much again, plus one file's parse. */
  static final long MAX_HEAP_BYTES = MemoryBudget.HEAP / 10 * 3;

  private static final List<String> KEYS =
      List.of(
          "version",
          "name",
          "extends",
          "contact",
          "mode",
          "namespaces",
          "delegate",
          "allow",
          "deny",
          "credentials",
          "tests");

  // What the objects take on the heap, with their share of the indexes and without their text.
  private static final int RULE_BYTES = 440;
  private static final int PATH_BYTES = 72;
  private static final int NAME_BYTES = 112;
  private static final int RANGE_BYTES = 96;
  private static final int ENTRY_BYTES = 400;

  private PolicyReader() {}

  /** {@code taken} holds the names of the policies read so far, and gains this one's. */
  static Policy read(Path path, byte[] content, Map<String, Path> taken) throws Misconfigured {
    return read(path, content, taken, new MemoryBudget(MAX_HEAP_BYTES));
  }

  /** What the policy keeps on the heap is charged to {@code budget}. */
  static Policy read(Path path, byte[] content, Map<String, Path> taken, MemoryBudget budget)
      throws Misconfigured {
    try {
      return readWithin(budget, path, content, taken);
    } catch (MemoryBudget.Exceeded e) {
      throw new Misconfigured(path + ": " + e.getMessage(), e);
    }
  }

  private static Policy readWithin(
      MemoryBudget budget, Path path, byte[] content, Map<String, Path> taken)
      throws Misconfigured {
    YamlFile file = YamlFile.parse(path, content, budget);
    YamlMap top = file.root().map(KEYS);
    top.require("version").integer(1, 1);
    String name = requireNonNullElse(oneLine(top.get("name")), stem(path));
    Path other = taken.putIfAbsent(name, path);
    if (other != null) {
      top.get("name").problem(nameTaken(name, other));
    }
    List<Inheritance.Parent> parents = new ArrayList<>();
    for (YamlValue item : top.get("extends").list()) {
      budget.charge(ENTRY_BYTES);
      parents.add(new Inheritance.Parent(requireNonNullElse(oneLine(item), ""), item.location()));
    }
    String contact = oneLine(top.get("contact"));
    boolean auditOnly = "audit".equals(top.get("mode").oneOf("enforce", "audit"));

    Map<String, YamlValue> declared = top.get("credentials").entries();
    Map<String, Credential> credentials = new LinkedHashMap<>();
    Map<String, Location> locations = new LinkedHashMap<>();
    declared.forEach(
        (key, value) -> {
          budget.charge(ENTRY_BYTES);
          locations.put(key, value.location());
          Credential credential = CredentialReader.read(key, value);
          if (credential != null) {
            credentials.put(key, credential);
          }
        });
    RuleReader rules = new RuleReader(declared.keySet(), credentials);
    List<Rule> allow = new ArrayList<>();
    for (YamlValue item : top.get("allow").list()) {
      for (Rule rule : rules.allow(item)) {
        budget.charge(footprint(rule, item.hasKey("preset")));
        allow.add(rule);
      }
    }
    List<DenyRule> deny = new ArrayList<>();
    for (YamlValue item : top.get("deny").list()) {
      DenyRule rule = rules.deny(item);
      if (rule != null) {
        budget.charge(footprint(rule.name(), rule.selector()));
        deny.add(rule);
      }
    }
    budget.charge(ENTRY_BYTES * (1L + top.get("tests").list().size()));
    budget.charge(ENTRY_BYTES * (long) top.get("delegate").list().size());

    List<Expectation> tests =
        top.get("tests").list().stream()
            .map(item -> Expectation.read(item, declared.keySet()))
            .filter(Objects::nonNull)
            .toList();
    Tunnels.check(allow, deny, file);
    Delegation delegation = Delegation.read(top);
    file.check();
    var source =
        new PolicySource(String.valueOf(path.getFileName()), file.text(), Sha256.hex(content));
    return new Policy(
        name,
        source,
        List.copyOf(parents),
        contact,
        auditOnly,
        delegation,
        credentials.values(),
        locations,
        allow,
        deny,
        rules.dispensable(),
        tests);
  }

  static String nameTaken(String name, Path other) {
    return "the policy in " + other + " is also named \"" + name + "\" (rename one)";
  }

  /** A preset's paths are not text of the file, which is charged as it is read. */
  private static long footprint(Rule rule, boolean preset) {
    long bytes = footprint(rule.name(), rule.selector());
    for (PathPattern pattern : preset ? rule.selector().paths() : List.<PathPattern>of()) {
      bytes += pattern.toString().length();
    }
    GitAccess git = rule.bounds().git();
    BodyRule body = rule.bounds().body();
    return bytes
        + (long) RANGE_BYTES * rule.privateRanges().size()
        + (git == null ? 0 : (long) PATH_BYTES * git.refs().size())
        + (body == null ? 0 : (long) NAME_BYTES * body.size());
  }

  private static long footprint(String name, Selector selector) {
    int indexes = selector.paths() instanceof IndexedPaths ? 2 : 1;
    long bytes = (long) RULE_BYTES + name.length();
    for (PathPattern pattern : selector.paths()) {
      bytes += PATH_BYTES + indexes * PathIndex.footprint(pattern);
    }
    return bytes;
  }

  /** Text that goes into refusals and records, with its line breaks folded to spaces. */
  static @Nullable String oneLine(YamlValue value) {
    String text = value.text();
    return text == null ? null : text.replaceAll("[\\s\\p{Cc}]+", " ").strip();
  }

  static String stem(Path path) {
    return String.valueOf(path.getFileName()).replaceFirst("\\.ya?ml$", "");
  }
}
