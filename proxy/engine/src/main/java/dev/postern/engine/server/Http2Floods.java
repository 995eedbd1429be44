package dev.postern.engine.server;

import dev.postern.engine.quota.TokenBucket;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2FrameTypes;

/**
 * Counts a client's HTTP/2 frames that cost work and carry nothing. It reads frame headers ahead of
 * the codec, which tells no listener of the frames that it ignores.
 */
final class Http2Floods extends ChannelInboundHandlerAdapter {
  private static final int PREFACE_BYTES = 24;

  /** Two window updates, a ping that measures the bandwidth, and one spare frame. */
  private static final int CONTROL_FRAMES_EARNED = 4;

  /** Twice HPACK's table. A block gets more out of that only by repeating its fields. */
  private static final int FREE_DECODED_BYTES = 8192;

  /** Huffman's shortest code has five bits. */
  private static final long DECODED_PER_BYTE = 2;

  private final TokenBucket resets = new TokenBucket(100, 20);
  private final TokenBucket control = new TokenBucket(1000, 10);
  private final Runnable onFlood;
  private final Runnable afterRead;
  private final byte[] header = new byte[Http2CodecUtil.FRAME_HEADER_LENGTH];
  private int headerBytes;
  private int toSkip = PREFACE_BYTES;
  private int blockBytes;
  private long decodable;
  private boolean blockEnds;
  private boolean flooded;

  /** {@code onFlood} runs once, and nothing is passed on after it. */
  Http2Floods(Runnable onFlood, Runnable afterRead) {
    this.onFlood = onFlood;
    this.afterRead = afterRead;
  }

  /** The size so far of a header block that has not all arrived, which the codec keeps. */
  int unfinishedBlockBytes() {
    return blockEnds && toSkip == 0 ? 0 : blockBytes;
  }

  /** Thirty bytes can decode to the largest head, and one read can hold thousands of those. */
  boolean admitsDecoded(long bytes) {
    decodable -= Math.max(0, bytes - FREE_DECODED_BYTES);
    return decodable >= 0;
  }

  /** Resetting a stream that was answered is ordinary, so it does not count as a flood. */
  void responded() {
    resets.spend(-1);
    control.spend(-CONTROL_FRAMES_EARNED);
  }

  void sent(int bytes) {
    control.spend(-CONTROL_FRAMES_EARNED * (1L + bytes / 4096));
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    ByteBuf in = (ByteBuf) message;
    decodable = DECODED_PER_BYTE * unfinishedBlockBytes();
    if (!flooded && admits(in)) {
      ctx.fireChannelRead(in);
      afterRead.run();
      return;
    }
    in.release();
    if (!flooded) {
      flooded = true;
      onFlood.run();
    }
  }

  private boolean admits(ByteBuf in) {
    int at = in.readerIndex();
    while (in.writerIndex() - at > toSkip) {
      at += toSkip;
      toSkip = 0;
      int count = Math.min(header.length - headerBytes, in.writerIndex() - at);
      in.getBytes(at, header, headerBytes, count);
      at += count;
      headerBytes += count;
      if (headerBytes == header.length) {
        headerBytes = 0;
        toSkip = (header[0] & 0xff) << 16 | (header[1] & 0xff) << 8 | (header[2] & 0xff);
        followBlock(header[3], header[4], toSkip);
        if (!admits(header[3], header[4], toSkip)) {
          return false;
        }
      }
    }
    toSkip -= in.writerIndex() - at;
    return true;
  }

  private void followBlock(byte type, byte flags, int length) {
    blockBytes =
        switch (type) {
          case Http2FrameTypes.HEADERS -> length;
          case Http2FrameTypes.CONTINUATION -> blockBytes + length;
          default -> 0;
        };
    blockEnds = (flags & Http2Flags.END_HEADERS) != 0;
    decodable += blockBytes == 0 ? 0 : DECODED_PER_BYTE * length;
  }

  private boolean admits(byte type, byte flags, int length) {
    return switch (type) {
      case Http2FrameTypes.HEADERS -> true;
      case Http2FrameTypes.RST_STREAM -> resets.tryTake() == 0;
      // Padding may be all that a frame holds.
      case Http2FrameTypes.DATA ->
          length > ((flags & Http2Flags.PADDED) == 0 ? 0 : Http2CodecUtil.MAX_PADDING)
              || control.tryTake() == 0;
      default -> control.tryTake() == 0;
    };
  }
}
