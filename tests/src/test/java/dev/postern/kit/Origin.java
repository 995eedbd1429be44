package dev.postern.kit;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.inBackground;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** A server that remembers its requests. It answers "ok", unless a test scripts or holds a path. */
public final class Origin extends Site implements AutoCloseable {
  /** Answers one request, on a thread of its own. */
  public interface Script {
    void run(Head request, Exchange exchange) throws Exception;
  }

  private final Listener listener;

  Origin(String host, Protocol protocol, TestCa.Identity identity) {
    this(host, identity != null, new Listener(protocol, identity));
  }

  private Origin(String host, boolean secure, Listener listener) {
    super(secure ? "https" : "http", host, Loopback.portOf(listener.bind(Loopback.port(0))));
    this.listener = listener;
  }

  /** Scripts every target that starts with the prefix. The longest prefix wins. */
  public void on(String prefix, Script script) {
    listener.scripts.put(prefix, script);
  }

  /** Accepts WebSockets over HTTP/1.1, and answers each text message with any number. */
  public void webSocket(String prefix, Function<String, List<String>> answers) {
    on(prefix, (request, exchange) -> WebSockets.accept(request, exchange.channel, answers));
  }

  public void redirects(String prefix, String url) {
    on(prefix, (request, exchange) -> exchange.respond(302, "Location: " + url).end());
  }

  /** Hands the origin's end of the next such request to the test, its head already read. */
  public CompletableFuture<Exchange> holds(String prefix) {
    CompletableFuture<Exchange> held = new CompletableFuture<>();
    on(prefix, (request, exchange) -> held.complete(exchange));
    return held.orTimeout(Steps.PATIENCE.toSeconds(), SECONDS);
  }

  /** Listens on the same port of a second loopback address as well. */
  public void alsoListensOn(String address) {
    listener.bind(Loopback.at(address, port()));
  }

  public List<Head> requests() {
    return List.copyOf(listener.requests);
  }

  public List<String> targets() {
    return requests().stream().map(Head::target).toList();
  }

  public Head lastRequest() {
    List<Head> all = requests();
    assertThat(all).as("requests at %s", host()).isNotEmpty();
    return all.get(all.size() - 1);
  }

  /** The local address of each TCP connection accepted so far. */
  public List<String> connections() {
    return List.copyOf(listener.connections);
  }

  @Override
  public void close() {
    listener.channels.close().awaitUninterruptibly();
  }

  private static final class Listener {
    final java.util.NavigableMap<String, Script> scripts =
        new java.util.concurrent.ConcurrentSkipListMap<>();
    final List<Head> requests = new CopyOnWriteArrayList<>();
    final List<String> connections = new CopyOnWriteArrayList<>();
    final ChannelGroup channels = new DefaultChannelGroup(Loopback.LOOPS.next());
    final Protocol protocol;
    final SslContext tls;

    Listener(Protocol protocol, TestCa.Identity identity) {
      this.protocol = protocol;
      tls =
          identity == null
              ? null
              : protocol.only(SslContextBuilder.forServer(identity.key(), identity.certificate()));
      scripts.put(
          "",
          (request, exchange) -> {
            exchange.rest();
            exchange.respond(200, "Content-Length: 2").write("ok").end();
          });
    }

    Channel bind(InetSocketAddress address) {
      Channel server =
          new ServerBootstrap()
              .group(Loopback.LOOPS)
              .channel(NioServerSocketChannel.class)
              .childHandler(Loopback.initializer(this::accept))
              .bind(address)
              .syncUninterruptibly()
              .channel();
      channels.add(server);
      return server;
    }

    private void accept(ChannelPipeline pipeline) {
      channels.add(pipeline.channel());
      connections.add(
          ((InetSocketAddress) pipeline.channel().localAddress()).getAddress().getHostAddress());
      if (tls != null) {
        pipeline.addLast(tls.newHandler(pipeline.channel().alloc()));
      }
      if (protocol == HTTP_2) {
        Http2.install(pipeline, Http2FrameCodecBuilder.forServer(), this::serve);
      } else {
        pipeline.addLast(
            new HttpRequestDecoder(Http1.roomy()),
            new HttpResponseEncoder(),
            new Http1(this::serve));
      }
    }

    private void serve(Exchange exchange) {
      inBackground(
              () -> {
                Head request = exchange.head();
                requests.add(request);
                String prefix =
                    scripts.descendingKeySet().stream()
                        .filter(request.target()::startsWith)
                        .findFirst()
                        .orElseThrow();
                scripts.get(prefix).run(request, exchange);
              })
          .exceptionally(
              failure -> {
                exchange.abort();
                return null;
              });
    }
  }
}
