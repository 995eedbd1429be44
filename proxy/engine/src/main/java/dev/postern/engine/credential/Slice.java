package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.RangeRequest.Part;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;

/** Cuts the client's range out of the wider one that the origin sends, once that is masked. */
final class Slice {
  private final Part got;
  private final Part wanted;
  private long received;
  private long offset;

  Slice(Part got, Part wanted) {
    this.got = got;
    this.wanted = wanted;
    offset = got.first();
  }

  boolean isEmpty() {
    return wanted.length() == 0;
  }

  boolean reachesEnd() {
    return got.reachesEnd();
  }

  ResponseHead describe(ResponseHead head) {
    if (wanted.equals(got)) {
      return head;
    }
    HttpHeaders headers = head.headers();
    Digests.removeFrom(headers);
    headers.set("Content-Range", wanted.toString()).set("Content-Length", wanted.length());
    if (isEmpty()) {
      headers.remove(HttpHeaderNames.CONTENT_ENCODING);
    }
    return new ResponseHead(
        isEmpty() ? HttpResponseStatus.REQUESTED_RANGE_NOT_SATISFIABLE : head.status(),
        headers,
        Framing.LENGTH);
  }

  void count(int originBytes) {
    received += originBytes;
  }

  /** Narrows the next piece of the origin's part to what the client wants of it. */
  ByteBuf of(ByteBuf piece) {
    int length = piece.readableBytes();
    int from = (int) Math.max(0, Math.min(length, wanted.first() - offset));
    int to = (int) Math.max(from, Math.min(length, wanted.last() + 1 - offset));
    offset += length;
    return piece.setIndex(piece.readerIndex() + from, piece.readerIndex() + to);
  }

  /** Held bytes may be sent only if the margin after them has arrived and been searched. */
  void checkWhole() throws Refused {
    if (received != got.length()) {
      throw new Refused(Reason.UPSTREAM_PROTOCOL, "The response is not as long as its range.");
    }
  }
}
