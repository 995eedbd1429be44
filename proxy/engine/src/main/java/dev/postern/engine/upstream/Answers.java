package dev.postern.engine.upstream;

import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A host's addresses, not yet vetted.
 *
 * @param late set if one address family has yet to answer. It completes with all the addresses,
 *     these among them, and never fails.
 */
public record Answers(
    List<InetAddress> addresses, @Nullable CompletableFuture<List<InetAddress>> late) {
  public static Answers of(List<InetAddress> addresses) {
    return new Answers(addresses, null);
  }
}
