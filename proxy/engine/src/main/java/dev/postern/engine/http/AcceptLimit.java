package dev.postern.engine.http;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.HashSet;
import java.util.Set;

/**
 * Leaves connections in the kernel's queue while too many are open. A listener accepts faster than
 * other loops can count and refuse, so a burst would otherwise take every file descriptor.
 */
@ChannelHandler.Sharable
public final class AcceptLimit extends ChannelInboundHandlerAdapter {
  private final int maxOpen;
  private final Set<Channel> paused = new HashSet<>();
  private int open;

  /** Listeners that are given the same instance share its count. */
  public AcceptLimit(int maxOpen) {
    this.maxOpen = maxOpen;
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object accepted) {
    opened(ctx.channel());
    ctx.fireChannelRead(accepted);
    ((Channel) accepted).closeFuture().addListener(done -> closed());
  }

  private synchronized void opened(Channel listener) {
    if (++open >= maxOpen) {
      paused.add(listener);
      listener.config().setAutoRead(false);
    }
  }

  private synchronized void closed() {
    if (--open < maxOpen) {
      paused.stream().filter(Channel::isOpen).forEach(each -> each.config().setAutoRead(true));
      paused.clear();
    }
  }
}
