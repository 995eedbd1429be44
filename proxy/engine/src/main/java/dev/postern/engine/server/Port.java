package dev.postern.engine.server;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslHandler;
import java.util.function.Function;

/** What a listener expects of its clients. */
public sealed interface Port {
  /** The setting that names its address. */
  String setting();

  /** HTTP proxy requests and SOCKS5. */
  record Proxy(String setting) implements Port {}

  /** The same, inside TLS, so that the proxy password may cross a network. */
  record ProxyOverTls(String setting, Function<ByteBufAllocator, SslHandler> tls) implements Port {}

  /** TLS from a client that knows of no proxy. */
  record TransparentTls(String setting) implements Port {}

  /** Plain HTTP from a client that knows of no proxy. */
  record TransparentHttp(String setting) implements Port {}
}
