package dev.postern.engine.http;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.Arrays;
import java.util.Map;

/**
 * Writes HTTP/1.1 messages byte for byte. Netty's encoders rewrite targets and drop headers, which
 * would break signed requests. Names and values were validated when they were read.
 */
public final class Http1Writer {
  private static final String RESPONSE_START = "HTTP/1.1 ";

  private final Outbox outbox;
  private boolean chunked;
  private int sentAhead;

  public Http1Writer(Outbox outbox) {
    this.outbox = outbox;
  }

  public void request(String method, String target, HttpHeaders headers, boolean chunkedBody) {
    head(
        Lines.begin().add(method).add(" ").add(target).add(" HTTP/1.1").endLine(),
        headers,
        chunkedBody);
  }

  public void response(HttpResponseStatus status, HttpHeaders headers, boolean chunkedBody) {
    Lines lines = Lines.begin().add(RESPONSE_START.substring(sentAhead));
    sentAhead = 0;
    lines.add(status.codeAsText()).add(" ").add(status.reasonPhrase()).endLine();
    head(lines, headers, chunkedBody);
  }

  /** Sends one of the bytes that every response starts with. Returns false if none is left. */
  public boolean sendByteOfNextResponse() {
    if (sentAhead == RESPONSE_START.length()) {
      return false;
    }
    outbox.write(outbox.buffer(1).writeByte(RESPONSE_START.charAt(sentAhead++)));
    return true;
  }

  public void data(ByteBuf data) {
    if (!data.isReadable()) {
      data.release(); // An empty chunk would end the body.
    } else if (chunked) {
      send(Lines.begin().add(Integer.toHexString(data.readableBytes())).endLine());
      outbox.write(data);
      send(Lines.begin().endLine());
    } else {
      outbox.write(data);
    }
  }

  public void end(HttpHeaders trailers) {
    if (chunked) {
      chunked = false;
      send(Lines.begin().add("0").endLine().fields(trailers).endLine());
    }
  }

  private void head(Lines lines, HttpHeaders headers, boolean chunkedBody) {
    chunked = chunkedBody;
    lines.fields(headers);
    if (chunkedBody) {
      lines.add("Transfer-Encoding: chunked").endLine();
    }
    send(lines.endLine());
  }

  private void send(Lines lines) {
    outbox.write(outbox.buffer(lines.length).writeBytes(lines.bytes, 0, lines.length));
  }

  /** Gathers text on the heap: many small writes to a direct buffer cost more than one copy. */
  private static final class Lines {
    private static final FastThreadLocal<Lines> OWN =
        new FastThreadLocal<>() {
          @Override
          protected Lines initialValue() {
            return new Lines();
          }
        };

    private byte[] bytes = new byte[2048];
    private int length;

    static Lines begin() {
      Lines lines = OWN.get();
      lines.length = 0;
      return lines;
    }

    Lines fields(HttpHeaders headers) {
      for (var fields = headers.iteratorCharSequence(); fields.hasNext(); ) {
        Map.Entry<CharSequence, CharSequence> field = fields.next();
        add(field.getKey()).add(": ").add(field.getValue()).endLine();
      }
      return this;
    }

    Lines endLine() {
      return add("\r\n");
    }

    Lines add(CharSequence text) {
      int count = text.length();
      if (length + count > bytes.length) {
        bytes = Arrays.copyOf(bytes, 2 * (length + count));
      }
      if (text instanceof AsciiString ascii) {
        ascii.copy(0, bytes, length, count);
      } else {
        String string = text.toString();
        byte[] into = bytes;
        int at = length;
        for (int i = 0; i < count; i++) {
          into[at + i] = AsciiString.c2b(string.charAt(i));
        }
      }
      length += count;
      return this;
    }
  }
}
