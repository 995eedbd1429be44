package dev.postern.engine.workaround;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.unix.FileDescriptor;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Keeps two sockets with the same descriptor number apart. Netty's epoll loop knows a socket by
 * that number alone, and a proxy often closes one and opens another in the same turn. The new one
 * could then be handed the old one's hang-up, and its lookup or its connection would fail.
 */
public final class GuardedEpoll implements IoHandler {
  private final IoHandler epoll;
  private long turn;

  public GuardedEpoll(IoHandler epoll) {
    this.epoll = epoll;
  }

  @Override
  public int run(IoHandlerContext context) {
    turn++;
    return epoll.run(context);
  }

  @Override
  public IoRegistration register(IoHandle handle) throws Exception {
    Guard guard = new Guard((EpollIoHandle) handle);
    guard.register();
    handle.registered();
    return guard;
  }

  @Override
  public void initialize() {
    epoll.initialize();
  }

  @Override
  public void prepareToDestroy() {
    epoll.prepareToDestroy();
  }

  @Override
  public void destroy() {
    epoll.destroy();
  }

  @Override
  public void wakeup() {
    epoll.wakeup();
  }

  @Override
  public boolean isCompatible(Class<? extends IoHandle> type) {
    return epoll.isCompatible(type);
  }

  private final class Guard implements EpollIoHandle, IoRegistration {
    private final EpollIoHandle socket;
    private final long registeredInTurn = turn;
    private volatile @Nullable IoRegistration registration;
    private boolean removedFromEpoll;

    Guard(EpollIoHandle socket) {
      this.socket = socket;
    }

    void register() throws Exception {
      registration = epoll.register(this);
    }

    /** Events of the turn that registered this socket belong to the descriptor's last owner. */
    @Override
    public void handle(IoRegistration unused, IoEvent event) {
      if (turn != registeredInTurn) {
        socket.handle(this, event);
      }
    }

    @Override
    public long submit(IoOps ops) {
      if (!isValid()) {
        return -1;
      }
      boolean nothing = ops.equals(EpollIoOps.NONE);
      if (removedFromEpoll && nothing) {
        return 0;
      }
      if (removedFromEpoll) {
        registerAgain();
      }
      removedFromEpoll = nothing;
      return inner().submit(ops);
    }

    /** Netty takes a socket that waits for nothing out of epoll, and then fails to put it back. */
    private void registerAgain() {
      inner().cancel();
      try {
        register();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }

    @Override
    public FileDescriptor fd() {
      return socket.fd();
    }

    @Override
    public void close() throws Exception {
      socket.close();
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals") // Netty's signature.
    public <T> T attachment() {
      return inner().attachment();
    }

    @Override
    public boolean isValid() {
      return inner().isValid();
    }

    @Override
    public boolean cancel() {
      boolean cancelled = inner().cancel();
      if (cancelled) {
        socket.unregistered();
      }
      return cancelled;
    }

    private IoRegistration inner() {
      return Objects.requireNonNull(registration);
    }
  }
}
