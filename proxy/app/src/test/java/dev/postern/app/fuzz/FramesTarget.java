package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.protocols.llm.ModelReaders;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrameAggregator;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Input: the frames that a client sends on a WebSocket to a model. */
public final class FramesTarget {
  private static final int MAX_BYTES = 8192;

  private FramesTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String frames = new String(input, ISO_8859_1);
    List<String> judged = new ArrayList<>();
    String out = passed(frames, frames.length(), judged);
    same(passed(frames, 1, new ArrayList<>()), out, "any split passes alike");
    if (out != null) {
      check(startsWith(judged, atAServer(out)), "each message that a server reads was judged");
      check(startsWith(atAServer(out), atAServer(frames)), "the messages are the client's");
    }
  }

  private static @Nullable String passed(String frames, int piece, List<String> judged) {
    return Filters.through(
        ModelReaders.clientFrames(message -> judged.add(message.toString(ISO_8859_1))),
        frames,
        piece);
  }

  /** The messages that Netty reads before the end, a close or a fault. */
  private static List<String> atAServer(String frames) {
    EmbeddedChannel server =
        new EmbeddedChannel(
            new WebSocket13FrameDecoder(true, false, MAX_BYTES),
            new WebSocketFrameAggregator(MAX_BYTES));
    List<String> messages = new ArrayList<>();
    try {
      server.writeInbound(Unpooled.wrappedBuffer(frames.getBytes(ISO_8859_1)));
    } catch (DecoderException refusedByTheServer) {
      // It has read the messages before this one.
    }
    for (Object read : server.inboundMessages()) {
      if (read instanceof TextWebSocketFrame || read instanceof BinaryWebSocketFrame) {
        messages.add(((WebSocketFrame) read).content().toString(ISO_8859_1));
      }
    }
    try {
      server.finishAndReleaseAll();
    } catch (PrematureChannelClosureException unfinishedMessage) {
      // A server does not act on it.
    }
    return messages;
  }

  private static boolean startsWith(List<String> all, List<String> first) {
    return first.size() <= all.size() && all.subList(0, first.size()).equals(first);
  }
}
