package dev.postern.engine.server;

import dev.postern.engine.workaround.HalfCloseSslHandler;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import javax.net.ssl.SSLEngine;

/**
 * The end of what a client sends, by FIN or by close_notify. The end may arrive while earlier bytes
 * still wait to be read, so each protocol that takes over the connection is told of it in turn.
 */
final class InputEnd {
  private final Connection connection;

  /** Innermost first, which is the order of the bytes that wait in them. */
  private final List<HalfCloseSslHandler> tlsLayers = new ArrayList<>(0);

  private Runnable action;
  private BooleanSupplier owesResponse = () -> false;
  private boolean reached;
  private boolean charged;

  InputEnd(Connection connection) {
    this.connection = connection;
    this.action = connection::drop;
  }

  HalfCloseSslHandler newTlsLayer(SSLEngine engine) {
    var tls = new HalfCloseSslHandler(engine, () -> owesResponse.getAsBoolean());
    tlsLayers.add(0, tls);
    return tls;
  }

  /** Replaces the action, which may run more than once. The first one drops the connection. */
  void onReached(Runnable newAction) {
    onReached(newAction, () -> false);
  }

  /** While {@code newOwesResponse} is true, a close_notify is left unread. */
  void onReached(Runnable newAction, BooleanSupplier newOwesResponse) {
    action = newAction;
    owesResponse = newOwesResponse;
    checkAgain();
  }

  void reached() {
    reached = true;
    action.run();
  }

  /** Call when reading resumes. The action runs later, once the waiting bytes have been read. */
  void checkAgain() {
    boolean due = reached;
    for (int i = 0; i < tlsLayers.size(); i++) {
      due |= tlsLayers.get(i).hasUnreadBytes();
    }
    if (due) {
      connection.loop().execute(this::check);
    }
  }

  /** Epoll empties the socket at a FIN, even if reading is paused, so much may be left to keep. */
  void keepUnread(int bytes) {
    if (!charged) {
      charged = true;
      if (!connection.headerBudget().add(bytes)) {
        connection.reset();
      }
    }
  }

  private void check() {
    List.copyOf(tlsLayers).forEach(HalfCloseSslHandler::readWaitingRecord);
    if (reached && connection.channel().isActive()) {
      action.run();
    }
  }
}
