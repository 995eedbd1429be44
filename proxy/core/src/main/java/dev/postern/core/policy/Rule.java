package dev.postern.core.policy;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Cidr;
import dev.postern.core.yaml.Location;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An entry of {@code allow}. */
public record Rule(
    String name,
    Location location,
    Selector selector,
    @Nullable Credential credential,
    ForeignSetting foreignSetting,
    List<Cidr> privateRanges,
    Bounds bounds,
    boolean tunnel) {
  /** The rule's own mode. With no credential, its host's may apply: see {@link ForeignGuard}. */
  public Foreign foreign() {
    return requireNonNullElse(foreignSetting.mode(), Foreign.STRIP);
  }

  /** The rules of one preset do. A rate's bucket goes by the name. */
  boolean sharesBoundsWith(@Nullable Rule other) {
    return other != null && name.equals(other.name) && bounds.equals(other.bounds);
  }

  /** Allows a whole host, and gives nothing else. */
  static Rule plain(String name, Location location, HostPattern host) {
    return plain(name, location, new Selector(host, List.of(), List.of()));
  }

  public static Rule plain(String name, Location location, Selector selector) {
    return new Rule(
        name, location, selector, null, ForeignSetting.UNSET, List.of(), Bounds.NONE, false);
  }
}
