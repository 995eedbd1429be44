package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Transport;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to connect to a host. Its addresses are tried in turn, each a moment after the last,
 * and the first to answer wins: a dead address costs a quarter of a second, not a timeout. As in
 * RFC 8305, the two families take turns, and one that DNS gives late joins in once it is vetted.
 */
final class Dialler {
  private static final Logger LOG = LoggerFactory.getLogger(Dialler.class);
  private static final long STAGGER_MILLIS = 250;
  private static final int MAX_PER_FAMILY = 8;

  private final EventLoop loop;
  private final Authority target;
  private final Duration timeout;
  private final List<InetAddress> known = new ArrayList<>();
  private final Queue<InetAddress> ipv4 = new ArrayDeque<>(1);
  private final Queue<InetAddress> ipv6 = new ArrayDeque<>(1);
  private final List<Channel> attempts = new ArrayList<>();
  private final CompletableFuture<Channel> result = new CompletableFuture<>();
  private final Dial dial;
  private @Nullable Future<?> stagger;
  private @Nullable Refused lastFailure;
  private boolean ipv6IsNext;
  private boolean expectsMore;
  private int running;

  private Dialler(EventLoop loop, Authority target, Duration timeout, Dial dial) {
    this.dial = dial;
    this.loop = loop;
    this.target = target;
    this.timeout = timeout;
  }

  /** Completes on the loop, before anything is read from the channel. */
  static CompletableFuture<Channel> dial(
      EventLoop loop,
      Authority target,
      VettedAddresses vetted,
      @Nullable CompletableFuture<Vetted> late,
      Duration timeout,
      Dial dial) {
    Dialler dialler = new Dialler(loop, target, timeout, dial);
    dialler.ipv6IsNext = vetted.all().get(0) instanceof Inet6Address;
    dialler.add(vetted);
    if (late != null) {
      dialler.expectsMore = true;
      late.whenComplete(dialler::addLate);
    }
    dialler.attemptIfDue();
    return dialler.result;
  }

  private void add(VettedAddresses vetted) {
    for (InetAddress address : vetted.all()) {
      Queue<InetAddress> family = address instanceof Inet6Address ? ipv6 : ipv4;
      if (family.size() < MAX_PER_FAMILY && !known.contains(address)) {
        family.add(address);
        known.add(address);
      }
    }
  }

  private void addLate(@Nullable Vetted late, @Nullable Throwable refusal) {
    expectsMore = false;
    if (late instanceof VettedAddresses addresses) {
      add(addresses);
    }
    if (refusal == null) {
      attemptIfDue();
    } else if (result.completeExceptionally(refusal)) {
      attempts.forEach(Channel::close);
    }
  }

  private void attemptIfDue() {
    if (result.isDone() || dial.isCancelled() || stagger != null) {
      return;
    }
    int untried = ipv4.size() + ipv6.size();
    if (untried == 0) {
      if (running == 0 && !expectsMore) {
        result.completeExceptionally(Objects.requireNonNull(lastFailure));
      }
      return;
    }
    if (untried > 1 || running > 0 || expectsMore) {
      stagger = loop.schedule(this::endStagger, STAGGER_MILLIS, TimeUnit.MILLISECONDS);
    }
    // A request's quota covers one socket, so a parallel attempt needs a permit.
    OutboundSockets.Permit permit = OutboundSockets.extraDialPermit();
    if (running == 0 || permit.tryAcquire()) {
      boolean takesIpv6 = ipv4.isEmpty() || (ipv6IsNext && !ipv6.isEmpty());
      ipv6IsNext = !takesIpv6;
      attempt((takesIpv6 ? ipv6 : ipv4).remove(), permit);
    }
  }

  private void endStagger() {
    if (stagger != null) {
      stagger.cancel(false);
      stagger = null;
    }
    attemptIfDue();
  }

  private void attempt(InetAddress address, OutboundSockets.Permit permit) {
    running++;
    Channel socket;
    try {
      // Created here: if that failed in the bootstrap, it would return an unclosable channel.
      socket = OutboundSockets.counted(Transport.newSocket());
    } catch (ChannelException noDescriptor) {
      permit.release();
      failed(OutboundSockets.exhausted());
      return;
    }
    ChannelFactory<Channel> made = () -> socket;
    ChannelFuture connecting =
        new Bootstrap()
            .group(loop)
            .channelFactory(made)
            .disableResolver()
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) timeout.toMillis())
            .option(ChannelOption.SO_KEEPALIVE, true)
            .handler(new ChannelInboundHandlerAdapter())
            .connect(new InetSocketAddress(address, target.port()));
    attempts.add(socket);
    dial.opens(socket);
    connecting.addListener(
        done -> {
          permit.release();
          settle(connecting);
        });
  }

  private void settle(ChannelFuture connecting) {
    if (result.isDone()) {
      return;
    }
    if (connecting.isSuccess()) {
      result.complete(connecting.channel());
      attempts.stream().filter(other -> other != connecting.channel()).forEach(Channel::close);
      return;
    }
    LOG.debug("Cannot connect to {}: {}", target, connecting.cause().getMessage());
    failed(
        connecting.cause() instanceof ConnectTimeoutException
            ? new Refused(Reason.UPSTREAM_TIMEOUT, target + " did not accept a connection in time.")
            : new Refused(Reason.UPSTREAM_CONNECT, target + " did not accept a connection."));
  }

  private void failed(Refused why) {
    running--;
    lastFailure = why;
    endStagger();
  }
}
