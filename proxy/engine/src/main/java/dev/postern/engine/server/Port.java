package dev.postern.engine.server;

import dev.postern.engine.exchange.ConnectionInfo.Style;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslHandler;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a listener expects of its clients. */
public sealed interface Port {
  /** The setting that names its address. */
  String setting();

  default Style style() {
    return Style.PROXY;
  }

  /** HTTP proxy requests and SOCKS5. */
  record Proxy(String setting) implements Port {}

  /**
   * The same inside TLS, so that a password may cross a network; or a provider's forwarded
   * requests.
   */
  record OverTls(
      String setting,
      Function<ByteBufAllocator, SslHandler> tls,
      @Nullable ForwardedHeaders forwarded)
      implements Port {
    @Override
    public Style style() {
      return forwarded == null ? Style.PROXY : Style.FORWARDED;
    }
  }

  /** TLS from a client that knows of no proxy. */
  record TransparentTls(String setting) implements Port {}

  /** Plain HTTP from a client that knows of no proxy. */
  record TransparentHttp(String setting) implements Port {
    @Override
    public Style style() {
      return Style.TRANSPARENT;
    }
  }
}
