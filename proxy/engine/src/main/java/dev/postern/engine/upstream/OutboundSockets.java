package dev.postern.engine.upstream;

import dev.postern.core.net.Descriptors;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.channel.Channel;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps sockets to origins and name servers within their part of the {@link Descriptors}. Each
 * request may have one, and any other needs a permit. The counts are static, as the limit is.
 */
final class OutboundSockets {
  private static final Descriptors DESCRIPTORS = Descriptors.OF_PROCESS;
  private static final Semaphore IDLE = new Semaphore(DESCRIPTORS.idleOrigins());
  private static final Semaphore EXTRA_DIALS = new Semaphore(DESCRIPTORS.extraDials());
  private static final AtomicInteger OPEN = new AtomicInteger();

  private OutboundSockets() {}

  /** A permit for one socket that belongs to no request. Used on one event loop. */
  static final class Permit {
    private final Semaphore permits;
    private boolean held;

    private Permit(Semaphore permits) {
      this.permits = permits;
    }

    boolean tryAcquire() {
      held = held || permits.tryAcquire();
      return held;
    }

    void release() {
      if (held) {
        held = false;
        permits.release();
      }
    }
  }

  /** Not yet acquired. The connection's close releases it. */
  static Permit idlePermit(Channel connection) {
    Permit permit = new Permit(IDLE);
    connection.closeFuture().addListener(closed -> permit.release());
    return permit;
  }

  /** Not yet acquired. */
  static Permit extraDialPermit() {
    return new Permit(EXTRA_DIALS);
  }

  static <T extends Channel> T counted(T socket) {
    OPEN.incrementAndGet();
    socket.closeFuture().addListener(closed -> OPEN.decrementAndGet());
    return socket;
  }

  /** Whether more are open than requests and permits explain: lookups that outlive a request. */
  static boolean areTooMany(Limits limits) {
    int permitted = DESCRIPTORS.idleOrigins() + DESCRIPTORS.extraDials();
    return OPEN.get() > limits.maxRequests() + permitted;
  }

  static Refused exhausted() {
    return new Refused(Reason.OVERLOADED, "The proxy has run out of file descriptors.");
  }
}
