package dev.postern.app.config;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The command line's flags, which outrank the file. Their paths start at the working folder. */
public record Overrides(
    @Nullable Path policy,
    @Nullable InetSocketAddress listen,
    @Nullable InetSocketAddress admin,
    @Nullable Path stateDir,
    @Nullable String audit) {

  public static final Overrides NONE = new Overrides(null, null, null, null, null);
}
