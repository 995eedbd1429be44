package dev.postern.engine.server;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.CorruptedFrameException;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRawRecord;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordDecoder;
import io.netty.handler.codec.dns.DnsRecordEncoder;
import org.jspecify.annotations.Nullable;

/** Netty's record codec, narrowed so that an answer is its query plus a few bytes an address. */
final class DnsRecords implements DnsRecordDecoder, DnsRecordEncoder {
  private static final int TYPE_AND_CLASS = 4;
  private static final int MAX_NAME = 255;
  private static final int POINTER_TO_QUESTION = 0xc00c;

  @Override
  public DnsQuestion decodeQuestion(ByteBuf in) throws Exception {
    int start = in.readerIndex();
    DnsQuestion question = DnsRecordDecoder.DEFAULT.decodeQuestion(in);
    int sent = in.readerIndex() - start - TYPE_AND_CLASS;
    int echoed = question.name().equals(".") ? 1 : question.name().length() + 1;
    if (sent > MAX_NAME || echoed != sent) {
      throw new CorruptedFrameException("the name is too long, compressed or not ASCII");
    }
    return question;
  }

  /** Null ends the section. Nothing after the question is read, EDNS included. */
  @Override
  @SuppressWarnings("TypeParameterUnusedInFormals") // Netty's signature.
  public <T extends DnsRecord> @Nullable T decodeRecord(ByteBuf in) {
    return null;
  }

  @Override
  public void encodeQuestion(DnsQuestion question, ByteBuf out) throws Exception {
    DnsRecordEncoder.DEFAULT.encodeQuestion(question, out);
  }

  /** Netty's encoder would spell the name out again in each record. */
  @Override
  public void encodeRecord(DnsRecord record, ByteBuf out) {
    ByteBuf address = ((DnsRawRecord) record).content();
    out.writeShort(POINTER_TO_QUESTION)
        .writeShort(record.type().intValue())
        .writeShort(record.dnsClass())
        .writeInt((int) record.timeToLive())
        .writeShort(address.readableBytes())
        .writeBytes(address, address.readerIndex(), address.readableBytes());
  }
}
