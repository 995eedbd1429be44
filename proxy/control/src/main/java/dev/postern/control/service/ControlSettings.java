package dev.postern.control.service;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.policy.SecretRef;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The config's {@code control}. Each part is null unless it is set. */
public record ControlSettings(@Nullable Listener listener, @Nullable Hook webhook) {
  /** The API over TLS. */
  public record Listener(InetSocketAddress address, Path cert, Path key, String tokenSha256) {}

  /** {@code opened} are the private ranges that the URL may lead to. */
  public record Hook(HttpsUrl url, SecretRef secret, List<Cidr> opened) {}
}
