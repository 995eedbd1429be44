package dev.postern.engine.secret;

import static java.util.Objects.requireNonNull;

import dev.postern.core.policy.Shape;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The named values of one read or one mint. They are fetched, cached and replaced together. */
public final class SecretFields {
  private final Map<String, Secret> values;
  private final List<Secret> masked;
  private final @Nullable Lease lease;

  /** {@code masked} is all that must not come back, which for a token includes its inputs. */
  public SecretFields(Map<String, Secret> values, List<Secret> masked) {
    this(values, masked, null);
  }

  private SecretFields(Map<String, Secret> values, List<Secret> masked, @Nullable Lease lease) {
    this.values = Map.copyOf(values);
    this.masked = List.copyOf(masked);
    this.lease = lease;
  }

  /** The only value of a secret that has no named fields. */
  public Secret value() {
    return get(Shape.SECRET);
  }

  /** A field that the secret's {@link Shape} requires. */
  public Secret get(String name) {
    return requireNonNull(values.get(name), name);
  }

  public Optional<Secret> find(String name) {
    return Optional.ofNullable(values.get(name));
  }

  public List<Secret> masked() {
    return masked;
  }

  public boolean isLeased() {
    return lease != null;
  }

  /** These values as granted by that lease, or by none. */
  SecretFields under(@Nullable Lease granted) {
    return Objects.equals(granted, lease) ? this : new SecretFields(values, masked, granted);
  }

  @Nullable Lease lease() {
    return lease;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SecretFields fields && values.equals(fields.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return "SecretFields" + values.keySet();
  }
}
