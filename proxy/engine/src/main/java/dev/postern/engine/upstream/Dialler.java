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
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to connect to a host. Its addresses are tried in turn, each a moment after the last,
 * and the first to answer wins: a dead address costs a quarter of a second, not a timeout.
 */
final class Dialler {
  private static final Logger LOG = LoggerFactory.getLogger(Dialler.class);
  private static final long STAGGER_MILLIS = 250;
  private static final int MAX_ADDRESSES = 8;

  private final EventLoop loop;
  private final Authority target;
  private final List<InetAddress> addresses;
  private final Duration timeout;
  private final List<Channel> attempts = new ArrayList<>();
  private final CompletableFuture<Channel> result = new CompletableFuture<>();
  private final Dial dial;
  private int started;
  private int failures;

  private Dialler(
      EventLoop loop, Authority target, VettedAddresses vetted, Duration timeout, Dial dial) {
    this.dial = dial;
    this.loop = loop;
    this.target = target;
    this.addresses = vetted.all().subList(0, Math.min(MAX_ADDRESSES, vetted.all().size()));
    this.timeout = timeout;
  }

  /** Completes on the loop, before anything is read from the channel. */
  static CompletableFuture<Channel> dial(
      EventLoop loop, Authority target, VettedAddresses vetted, Duration timeout, Dial dial) {
    Dialler dialler = new Dialler(loop, target, vetted, timeout, dial);
    dialler.attempt(0);
    return dialler.result;
  }

  private void attempt(int index) {
    if (result.isDone() || dial.isCancelled() || index != started || index == addresses.size()) {
      return;
    }
    // A request's quota covers one socket, so a parallel attempt needs a permit.
    OutboundSockets.Permit permit = OutboundSockets.extraDialPermit();
    if (failures < started && !permit.tryAcquire()) {
      attemptLater(index);
      return;
    }
    started++;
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
            .connect(new InetSocketAddress(addresses.get(index), target.port()));
    attempts.add(socket);
    dial.opens(socket);
    connecting.addListener(
        done -> {
          permit.release();
          settle(connecting);
        });
    if (index + 1 < addresses.size()) {
      attemptLater(index + 1);
    }
  }

  private void attemptLater(int index) {
    loop.schedule(() -> attempt(index), STAGGER_MILLIS, TimeUnit.MILLISECONDS);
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
    if (++failures < addresses.size()) {
      attempt(started);
    } else {
      result.completeExceptionally(why);
    }
  }
}
