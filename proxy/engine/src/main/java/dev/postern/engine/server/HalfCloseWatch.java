package dev.postern.engine.server;

import dev.postern.engine.http.Http1Writer;
import dev.postern.engine.http.Transport;
import java.time.Duration;

/**
 * Tells a client that has only stopped sending from one that has gone, while its request waits on
 * the origin. Both send a FIN. Only writing shows the difference: a closed socket answers the first
 * write with a reset, and so the second fails, which closes the connection.
 *
 * <p>It runs on the connection's deadline, which the end of the response replaces.
 */
final class HalfCloseWatch {
  /** Tripled for each probe, so that the nine of them span about eight minutes. */
  private static final Duration FIRST_PROBE = Duration.ofMillis(50);

  private static final Duration SILENCE = Duration.ofSeconds(5);
  private static final Duration RESET_CHECK = Duration.ofSeconds(1);
  private static final int WRITES_TO_FAIL = 2;

  private final Connection connection;
  private final Http1Writer writer;
  private boolean responded;
  private boolean wrote;

  HalfCloseWatch(Connection connection, Http1Writer writer, boolean responded) {
    this.connection = connection;
    this.writer = writer;
    this.responded = responded;
    if (responded) {
      expectWrites(WRITES_TO_FAIL);
    } else {
      probeAfter(FIRST_PROBE);
    }
  }

  void responded() {
    if (!responded) {
      responded = true;
      awaitReset();
    }
  }

  /** A client that has gone resets at the head, and no later write may come to fail on that. */
  private void awaitReset() {
    connection.setDeadline(
        RESET_CHECK,
        () -> {
          if (Transport.wasReset(connection.channel())) {
            connection.reset();
          } else {
            awaitReset();
          }
        });
  }

  void wrote() {
    wrote = true;
  }

  private void probeAfter(Duration wait) {
    connection.setDeadline(
        wait,
        () -> {
          if (!responded && writer.sendByteOfNextResponse()) {
            probeAfter(wait.multipliedBy(3));
          }
        });
  }

  /**
   * Within a body there is nothing to probe with. A FIN that comes this late nearly always means
   * that the client has cancelled a stream, so a silent origin is not waited for.
   */
  private void expectWrites(int count) {
    wrote = false;
    connection.setDeadline(
        SILENCE,
        () -> {
          if (!wrote && connection.channel().isWritable()) {
            connection.reset();
          } else if (count > 1) {
            expectWrites(count - 1);
          }
        });
  }
}
