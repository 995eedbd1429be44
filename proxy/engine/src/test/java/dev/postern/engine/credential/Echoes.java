package dev.postern.engine.credential;

import static dev.postern.engine.credential.Scrubbers.fields;
import static java.lang.Integer.parseInt;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Function;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.Inflater;

/** One scrubbed response, fed by hand. Text is one char a byte. */
final class Echoes {
  private final ScrubbedBody body;
  private final StringBuilder received = new StringBuilder();
  int count;

  Echoes(String secret, int status, String... headers) throws Refused {
    this(new Scrubbers(secret), status, headers);
  }

  Echoes(Scrubbers host, int status, String... headers) throws Refused {
    this(host, fields("Accept-Encoding", "gzip, deflate"), request -> head(status, headers));
  }

  private Echoes(Scrubbers host, HttpHeaders request, Function<HttpHeaders, ResponseHead> origin)
      throws Refused {
    body = host.of(request, () -> count++).response(origin.apply(request)).body();
  }

  /** A gzip response, to a client that asked for no coding. */
  static Echoes undecoded(Scrubbers host) throws Refused {
    return new Echoes(host, fields(), request -> head(200, "Content-Encoding", "gzip"));
  }

  /** What a client gets for this range, from an origin that serves the range that it is asked. */
  static String range(Scrubbers host, String file, String range) throws Refused {
    StringBuilder part = new StringBuilder();
    Echoes echoes =
        new Echoes(
            host,
            fields("Range", "bytes=" + range),
            request -> {
              String[] ends = request.get("Range").substring("bytes=".length()).split("-", -1);
              int end = file.length() - 1;
              boolean suffix = ends[0].isEmpty();
              int first = suffix ? Math.max(0, end + 1 - parseInt(ends[1])) : parseInt(ends[0]);
              int last = suffix || ends[1].isEmpty() ? end : Math.min(end, parseInt(ends[1]));
              part.append(file, first, last + 1);
              return head(206, "Content-Range", "bytes " + first + "-" + last + "/" + (end + 1));
            });
    return echoes.inPieces(part.toString(), 100);
  }

  /** As much text as the start of a gzip stream gives. */
  static String inflateStart(String gzip) throws DataFormatException {
    Inflater inflater = new Inflater(true);
    inflater.setInput(gzip.substring(Math.min(10, gzip.length())).getBytes(ISO_8859_1));
    byte[] text = new byte[1 << 20];
    int length = inflater.inflate(text);
    inflater.end();
    return new String(text, 0, length, ISO_8859_1);
  }

  private static ResponseHead head(int status, String... headers) {
    return new ResponseHead(
        HttpResponseStatus.valueOf(status), fields(headers), ResponseHead.Framing.MARKED);
  }

  String received() {
    return received.toString();
  }

  String inPieces(String whole, int size) throws Refused {
    try {
      for (int at = 0; at < whole.length(); at += size) {
        add(whole.substring(at, Math.min(whole.length(), at + size)));
      }
      return end();
    } finally {
      body.close();
    }
  }

  /** All that the client has after this piece. */
  String feed(String piece) throws Refused {
    add(piece);
    return received.toString();
  }

  private void add(String piece) throws Refused {
    body.add(Unpooled.wrappedBuffer(piece.getBytes(ISO_8859_1)));
    while (body.hasMore()) {
      take(body.next());
    }
  }

  String end() throws Refused {
    take(body.last());
    body.close();
    return received.toString();
  }

  String split(String whole, int at) throws Refused {
    feed(whole.substring(0, at));
    feed(whole.substring(at));
    return end();
  }

  static String compress(String text, String coding) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (OutputStream out =
        switch (coding) {
          case "identity" -> bytes;
          case "gzip" -> new GZIPOutputStream(bytes);
          case "deflate" -> new DeflaterOutputStream(bytes);
          default -> new DeflaterOutputStream(bytes, new Deflater(6, true));
        }) {
      out.write(text.getBytes(ISO_8859_1));
    }
    return bytes.toString(ISO_8859_1);
  }

  private void take(ByteBuf piece) {
    received.append(piece.toString(ISO_8859_1));
    piece.release();
  }
}
