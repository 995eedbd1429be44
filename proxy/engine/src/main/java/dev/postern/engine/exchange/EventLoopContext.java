package dev.postern.engine.exchange;

import io.netty.channel.EventLoop;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * One event loop and what it owns. A client's connection, its requests and their origins' all stay
 * on one event loop, so none of them needs a lock.
 */
public final class EventLoopContext {
  /** One sweep keeps every deadline, which is far cheaper than a timer for each request. */
  private static final long TICK_MILLIS = 100;

  /** Something open: a connection or a request. */
  public interface Member {
    void tick(long nowNanos);

    /** Policies or identities have changed. */
    default void revalidate() {}
  }

  private final EventLoop loop;
  private final InstantSource clock;
  private final Set<Member> members = new HashSet<>();
  private long day;

  public EventLoopContext(EventLoop loop, InstantSource clock) {
    this.loop = loop;
    this.clock = clock;
    loop.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
  }

  public EventLoop loop() {
    return loop;
  }

  public void join(Member member) {
    members.add(member);
  }

  public void leave(Member member) {
    members.remove(member);
  }

  /** Ends what is no longer allowed. Any thread may call it. */
  public void revalidate() {
    loop.execute(() -> List.copyOf(members).forEach(Member::revalidate));
  }

  private void tick() {
    long today = Math.floorDiv(clock.millis(), TimeUnit.DAYS.toMillis(1));
    if (today != day) {
      day = today;
      revalidate(); // A rule may have expired.
    }
    long now = System.nanoTime();
    for (Member member : members.toArray(Member[]::new)) {
      try {
        member.tick(now);
      } catch (RuntimeException e) {
        InternalErrors.log(e); // Thrown on, it would end the sweep, and with it every timeout.
      }
    }
  }
}
