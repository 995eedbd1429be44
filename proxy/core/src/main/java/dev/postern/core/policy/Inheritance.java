package dev.postern.core.policy;

import static java.util.Objects.requireNonNull;

import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.PastedSecrets;
import dev.postern.core.yaml.Spelling;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Joins policies to those that they extend, and to the base policy, whose denies hold for all. */
final class Inheritance {
  /** An entry of {@code extends}. */
  record Parent(String name, Location location) {}

  private static final int MAX_PARTS = 32;

  private final Map<String, Policy> byName = new HashMap<>();
  private final @Nullable String base;

  /** The policies are as their own files give them. */
  Inheritance(Collection<Policy> policies, @Nullable String base) {
    policies.forEach(policy -> byName.put(policy.name(), policy));
    this.base = base;
  }

  /**
   * What is wrong with this policy's own {@code extends}. Once the policies with a problem are left
   * out, those that extend them have one too.
   */
  @Nullable String problem(Policy policy, Path file) {
    for (Parent parent : policy.parents()) {
      Policy found = byName.get(parent.name());
      if (found == null) {
        return "%s: there is no valid policy \"%s\" to extend (%s)"
            .formatted(parent.location(), PastedSecrets.shown(parent.name()), hint(parent.name()));
      }
      if (lineage(found).contains(policy)) {
        return "%s: \"%s\" would extend itself through \"%s\" (remove one \"extends\" of the cycle)"
            .formatted(parent.location(), policy.name(), parent.name());
      }
      if (lineage(policy).size() > MAX_PARTS) {
        return "%s: this would join over %d policies (merge some)"
            .formatted(parent.location(), MAX_PARTS);
      }
    }
    return base == null || byName.containsKey(base)
        ? null
        : "%s: there is no valid policy \"%s\", which is the base policy (%s)"
            .formatted(file, base, hint(base));
  }

  /**
   * Only once no policy has a problem. {@code earlier} is kept if none of its parts has changed.
   */
  Policy joined(Policy policy, @Nullable Policy earlier) {
    List<Policy> allowing = List.copyOf(lineage(policy));
    Set<Policy> denying = new LinkedHashSet<>(allowing);
    if (base != null) {
      denying.addAll(lineage(requireNonNull(byName.get(base))));
    }
    if (denying.size() == 1) {
      return policy;
    }
    List<Policy> parts = List.copyOf(denying);
    return earlier != null && earlier.parts().equals(parts) ? earlier : new Policy(allowing, parts);
  }

  /** The policy, then each that it extends, depth first and once. */
  private Set<Policy> lineage(Policy policy) {
    Set<Policy> found = new LinkedHashSet<>();
    collect(policy, found);
    return found;
  }

  private void collect(@Nullable Policy policy, Set<Policy> found) {
    if (policy != null && found.size() <= MAX_PARTS && found.add(policy)) {
      policy.parents().forEach(parent -> collect(byName.get(parent.name()), found));
    }
  }

  private String hint(String name) {
    String meant = Spelling.closest(name, byName.keySet());
    return meant != null
        ? "did you mean \"" + meant + "\"?"
        : "put it in the same folder, as " + PastedSecrets.shown(name) + ".yaml";
  }

  /** The files beside a lone policy file that may hold the policies with these names. */
  static List<Path> filesBeside(Path lone, Stream<String> names) {
    return names
        .filter(name -> name.matches("[^./\\p{Cc}][^/\\p{Cc}]{0,200}"))
        .flatMap(name -> Stream.of(name + ".yaml", name + ".yml"))
        .map(lone::resolveSibling)
        .filter(Files::isRegularFile)
        .toList();
  }
}
