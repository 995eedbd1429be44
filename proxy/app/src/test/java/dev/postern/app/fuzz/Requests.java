package dev.postern.app.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.engine.http.RequestHead;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import org.jspecify.annotations.Nullable;

/** Reads an input as Netty's server would. */
final class Requests {
  private Requests() {}

  /** The first request's head, or null if there is no whole and valid one. */
  static @Nullable HttpRequest head(String text) {
    EmbeddedChannel channel = new EmbeddedChannel(new HttpRequestDecoder());
    try {
      channel.writeInbound(Unpooled.wrappedBuffer(text.getBytes(ISO_8859_1)));
      return channel.inboundMessages().peek() instanceof HttpRequest request
              && request.decoderResult().isSuccess()
          ? request
          : null;
    } finally {
      channel.finishAndReleaseAll();
    }
  }

  /** With a copy of the headers, since what is fuzzed changes them. */
  static RequestHead asHead(HttpRequest request, int length) {
    return new RequestHead(
        request.method().name(),
        request.uri(),
        null,
        request.headers().copy(),
        length,
        length == 0,
        false);
  }
}
