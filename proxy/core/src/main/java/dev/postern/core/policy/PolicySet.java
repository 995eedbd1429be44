package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The policies in force at one moment, and the files that give none. */
public final class PolicySet {
  private final List<PolicyStatus> files;
  private final List<PolicyStatus> unloaded;
  private final List<Policy> all;
  private final Map<String, Policy> byName;
  private final @Nullable Policy only;
  private final @Nullable String base;

  /** {@code only} is for the clients that name no policy. */
  PolicySet(List<PolicyStatus> files, @Nullable Policy only, @Nullable String base) {
    this.base = base;
    this.files = List.copyOf(files);
    this.only = only;
    unloaded = files.stream().filter(file -> file.inForce() == null).toList();
    all = files.stream().map(PolicyStatus::inForce).filter(Objects::nonNull).toList();
    byName = all.stream().collect(Collectors.toUnmodifiableMap(Policy::name, policy -> policy));
  }

  static PolicySet of(List<Policy> policies) {
    return new PolicySet(
        policies.stream()
            .map(one -> new PolicyStatus(Path.of(one.source().fileName()), one.name(), one, null))
            .toList(),
        policies.size() == 1 ? policies.get(0) : null,
        null);
  }

  /** The policy of that name. With no name, the only policy; null if there are several. */
  public @Nullable Policy find(@Nullable String name) {
    return name == null ? only : byName.get(name);
  }

  /** The name of the policy whose denies hold for all. */
  public @Nullable String base() {
    return base;
  }

  /** In the order of their files' names. */
  public Collection<Policy> all() {
    return all;
  }

  public List<PolicyStatus> files() {
    return files;
  }

  /** The files that have no good revision. A name that is not found may be one of theirs. */
  public List<PolicyStatus> unloaded() {
    return unloaded;
  }

  public boolean failedToLoad(@Nullable String name) {
    return unloaded.stream().anyMatch(file -> file.name().equals(name));
  }

  /** For a sandbox, while some file is {@link #unloaded}. It quotes nothing from the file. */
  public String whyMissing(@Nullable String name) {
    return (failedToLoad(name)
            ? "The policy \"" + name + "\" failed to load."
            : "No loaded policy applies to this sandbox, and a policy file failed to load.")
        + " Postern's log tells its operator why.";
  }
}
