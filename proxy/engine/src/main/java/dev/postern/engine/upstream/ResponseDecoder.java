package dev.postern.engine.upstream;

import dev.postern.core.net.Limits;
import dev.postern.engine.http.Http1Framing;
import dev.postern.engine.workaround.FoldedLines;
import dev.postern.engine.workaround.PaddedChunkSizes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.util.AsciiString;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads HTTP/1 responses, and fails on a single byte that no request asked for. */
final class ResponseDecoder extends HttpResponseDecoder {
  static final String TOO_MANY_FIELDS = "too many fields";

  private static final int MAX_FIELDS = 4 * Limits.MAX_FIELDS;

  /** Nobody is charged for the line buffer of an idle connection, so it must be small. */
  private static final int MAX_REUSABLE_BYTES = 8192;

  /** Netty cannot skip a line, so it gets this name until its head or trailers are whole. */
  private static final AsciiString DROPPED = AsciiString.cached("postern-dropped");

  /** See {@code OriginLeg.Listener#onHeadSize}. */
  interface HeadSizes {
    void reached(long textBytes, int fields);
  }

  private final FoldedLines folds = new FoldedLines();
  private final PaddedChunkSizes chunkSizes = new PaddedChunkSizes();
  private final HeadSizes sizes;
  private boolean expecting;
  private boolean toHead;
  private int fields;
  private long lineBytes;
  private long mostLineBytes;

  ResponseDecoder(Limits limits, HeadSizes sizes) {
    // Netty makes one field of equal lengths, and refuses unequal ones.
    super(Http1Framing.decoderConfig(limits).setAllowDuplicateContentLengths(true));
    this.sizes = sizes;
  }

  void expectResponse(boolean toHeadRequest) {
    expecting = true;
    fields = 0;
    lineBytes = 0;
    mostLineBytes = 0;
    toHead = toHeadRequest;
  }

  boolean isReusable() {
    return mostLineBytes <= MAX_REUSABLE_BYTES;
  }

  void expectNothing() {
    expecting = false;
  }

  @Override
  protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) throws Exception {
    if (!expecting && in.isReadable()) {
      in.skipBytes(in.readableBytes());
      throw new DecoderException("bytes on an idle connection");
    }
    if (!folds.admitsInput(in)) {
      in.skipBytes(in.readableBytes());
      throw FoldedLines.tooMany();
    }
    int before = in.readableBytes();
    chunkSizes.unpad(in);
    super.decode(ctx, in, out);
    chunkSizes.passed(before - in.readableBytes());
    folds.passed(!out.isEmpty());
    for (Object decoded : out) {
      if (decoded instanceof HttpMessage head) {
        head.headers().remove(DROPPED);
        // A head that can have no body comes out together with its end.
        if (out.size() == 1 && HttpUtil.isTransferEncodingChunked(head)) {
          chunkSizes.beginBody();
        }
      } else if (decoded instanceof LastHttpContent last && !last.trailingHeaders().isEmpty()) {
        last.trailingHeaders().remove(DROPPED);
      }
    }
    measure(before - in.readableBytes(), in.readableBytes(), out.isEmpty() ? null : out.get(0));
  }

  /** Finds the largest run of lines between data: the heads together, a chunk line or trailers. */
  private void measure(int taken, int left, @Nullable Object decoded) {
    if (decoded instanceof ByteBuf) {
      return; // WebSocket frames.
    }
    int data = decoded instanceof HttpContent part ? part.content().readableBytes() : 0;
    lineBytes += taken - data;
    int unfinishedLine = decoded == null && taken == 0 ? left : 0;
    mostLineBytes = Math.max(mostLineBytes, lineBytes + unfinishedLine);
    sizes.reached(Http1Framing.LINE_COPIES * mostLineBytes, fields);
    if (data > 0) {
      lineBytes = 0;
    }
  }

  /** Counts the fields of interim responses and trailers too. */
  @Override
  protected AsciiString splitHeaderName(byte[] line, int start, int length) {
    if (++fields > MAX_FIELDS) {
      throw new TooLongHttpHeaderException(TOO_MANY_FIELDS);
    }
    if (!folds.admitsField()) {
      throw FoldedLines.tooMany();
    }
    AsciiString name = super.splitHeaderName(line, start, length);
    return length == 0 || line[start + length] == ':'
        ? name
        : spacedName(name, line, start + length);
  }

  /**
   * Netty ends a response's field name at its first blank, so {@code Hosted by X: y} would become
   * {@code Hosted}. Such a line is no field. Blanks before a colon go, as RFC 9112, 5.1 requires.
   */
  private AsciiString spacedName(AsciiString firstWord, byte[] line, int firstBlank) {
    if (HttpHeaderNames.CONTENT_LENGTH.contentEqualsIgnoreCase(firstWord)
        || HttpHeaderNames.TRANSFER_ENCODING.contentEqualsIgnoreCase(firstWord)) {
      throw new IllegalArgumentException("two ways to frame the body");
    }
    int next = firstBlank;
    while (next < line.length && (line[next] == ' ' || line[next] == '\t')) {
      next++;
    }
    return next < line.length && line[next] == ':' ? firstWord : DROPPED;
  }

  @Override
  protected boolean isContentAlwaysEmpty(HttpMessage message) {
    return toHead || super.isContentAlwaysEmpty(message);
  }

  @Override
  protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
    throw new IllegalArgumentException("two ways to frame the body");
  }
}
