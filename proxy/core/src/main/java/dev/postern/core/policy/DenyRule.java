package dev.postern.core.policy;

import dev.postern.core.yaml.Location;
import org.jspecify.annotations.Nullable;

/** An entry of {@code deny}. The sandbox reads its reason. */
public record DenyRule(
    String name, Location location, Selector selector, @Nullable String reason) {}
