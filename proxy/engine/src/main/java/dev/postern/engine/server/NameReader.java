package dev.postern.engine.server;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;

/** Holds what a client sends until it has named the host that its address stands for. */
final class NameReader extends EarlyDataBuffer {
  private final CompletableFuture<Host> name = new CompletableFuture<>();
  private final NameSearch search = new NameSearch();

  NameReader(Connection connection) {
    super(connection);
  }

  /** Never completes if there is no name: the connection is then recorded and closed. */
  CompletableFuture<Host> name() {
    return name;
  }

  @Override
  protected boolean wantsMore(ByteBuf soFar) {
    if (name.isDone()) {
      return false;
    }
    try {
      Host host = search.find(soFar);
      if (host == null) {
        return true;
      }
      connection.clearDeadline();
      outlastInput();
      name.complete(host);
    } catch (Refused why) {
      connection.failTunnel(why);
    }
    return false;
  }
}
