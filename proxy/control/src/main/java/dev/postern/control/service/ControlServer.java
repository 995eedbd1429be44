package dev.postern.control.service;

import static java.util.Objects.requireNonNull;

import dev.postern.control.live.ControlException;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.http.AcceptLimit;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.http.Transport;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.ServerCertificate;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the control API, on a thread of its own. */
public final class ControlServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ControlServer.class);
  private static final int MAX_CONNECTIONS = 16;

  private final EventLoopGroup loop = Transport.newLoops("control", 1);
  private final ControlApi api;
  private @Nullable Path socket;

  public ControlServer(ControlApi api) {
    this.api = api;
  }

  /** The socket is made in a private folder, and moved out only once its mode is set. */
  public void listen(Path path) throws Misconfigured {
    Path stateDir = requireNonNull(path.getParent());
    try {
      ControlClient.removeDeadSockets(stateDir);
      Path hidden = Files.createTempDirectory(stateDir, ".").resolve("s");
      try {
        SocketPaths.withAddress(
            hidden,
            address ->
                Listeners.bind(loop, address, new AcceptLimit(MAX_CONNECTIONS), this::serveUser));
        Files.setPosixFilePermissions(hidden, PosixFilePermissions.fromString("rw-------"));
        socket = Files.move(hidden, path, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(hidden);
        Files.delete(hidden.getParent());
      }
    } catch (IOException e) {
      throw FileProblem.of(path, "listen on it", e);
    }
  }

  /** Returns the address that was bound. */
  public InetSocketAddress listen(ControlSettings.Listener settings) throws Misconfigured {
    Reloaded<SslContext> tls =
        new Reloaded<>(
            List.of(settings.cert(), settings.key()),
            () -> ServerCertificate.load(settings.cert(), settings.key(), "the control API's"));
    loop.scheduleWithFixedDelay(tls::refresh, 1, 1, TimeUnit.SECONDS);
    Channel listener =
        Listeners.bind(
            loop,
            settings.address(),
            "control.address",
            new AcceptLimit(MAX_CONNECTIONS),
            channel -> {
              String caller = "token from " + channel.remoteAddress().getAddress().getHostAddress();
              channel.pipeline().addLast(tls.get().newHandler(channel.alloc()));
              HttpService.serve(
                  channel,
                  request -> {
                    if (!HttpService.bears(request, settings.tokenSha256())) {
                      throw new ControlException(401, "send the token as Authorization: Bearer");
                    }
                    return api.answer(request, caller);
                  });
            });
    return (InetSocketAddress) listener.localAddress();
  }

  /** Returns the address that was bound. Whoever can connect is served. */
  public InetSocketAddress listen(InetSocketAddress loopback, ReviewApi review)
      throws Misconfigured {
    Channel listener =
        Listeners.bind(
            loop,
            loopback,
            "kubernetes.review",
            new AcceptLimit(MAX_CONNECTIONS),
            channel -> HttpService.serve(channel, review));
    return (InetSocketAddress) listener.localAddress();
  }

  @Override
  public void close() {
    loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    try {
      if (socket != null) {
        Files.deleteIfExists(socket);
      }
    } catch (IOException e) {
      LOG.debug("{} stays: {}", socket, e.toString());
    }
  }

  /** Only the socket's owner and root can connect. */
  private void serveUser(Channel channel) {
    String user = Transport.isRootsPeer(channel) ? "root" : System.getProperty("user.name");
    HttpService.serve(channel, request -> api.answer(request, user));
  }
}
