package dev.postern.engine.upstream;

import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The sockets that one request is opening, through TCP, an upstream proxy and TLS, so that it can
 * give up.
 */
public final class Dial {
  private final List<Channel> sockets = new ArrayList<>();
  private @Nullable CompletableFuture<Vetted> lateAddresses;
  private boolean cancelled;

  /** More of the origin's addresses may follow, or their refusal. Complete it on the event loop. */
  public void expect(CompletableFuture<Vetted> addresses) {
    lateAddresses = addresses;
  }

  @Nullable CompletableFuture<Vetted> lateAddresses() {
    return lateAddresses;
  }

  /** The connection is in use, and no longer this dial's to close. */
  public void succeeded() {
    sockets.clear();
  }

  public void cancel() {
    cancelled = true;
    while (!sockets.isEmpty()) {
      sockets.remove(sockets.size() - 1).close();
    }
  }

  boolean isCancelled() {
    return cancelled;
  }

  /** The socket must be registered with its loop: closing any other throws. */
  void opens(Channel socket) {
    sockets.add(socket);
  }
}
