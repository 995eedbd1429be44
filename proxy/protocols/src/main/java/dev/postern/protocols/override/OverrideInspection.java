package dev.postern.protocols.override;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.Codings;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.charset.Charset;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Looks for {@code _method} in a POST's body, which many frameworks run as the request's method. A
 * small body is held, so that a refused one reaches no server. The rest of a large one streams, and
 * is broken off before the server has the whole override.
 */
public final class OverrideInspection implements Inspection, BodyFilter {
  private static final int HELD_BYTES = 256 * 1024;
  private static final int MAX_OVERRIDES = 8;
  private static final Pattern CHARSET = Pattern.compile("charset\\s*=\\s*\"?([^\";,\\s]+)");

  private final InspectedRequest request;
  private final List<BodyScanner> scanners;
  private final Set<String> allowed = new HashSet<>();
  private @Nullable CompressedScan compressed;
  private boolean begun;
  private boolean finished;
  private long scanned;
  private long passed;

  private OverrideInspection(InspectedRequest request) {
    this.request = request;
    scanners = BodyScanner.of(request.head().contentType(), this::found);
  }

  /**
   * The inspectors of {@code mcp}, {@code graphql} and {@code llm} refuse an override themselves.
   */
  public static @Nullable Inspection open(InspectedRequest request) {
    RequestHead head = request.head();
    if (head.bodyless()
        || !head.method().equalsIgnoreCase("POST")
        || request.decision().bounds().body() != null) {
      return null;
    }
    OverrideInspection inspection = new OverrideInspection(request);
    return inspection.scanners.isEmpty() || !request.methodMatters() ? null : inspection;
  }

  @Override
  public int maxBytes() {
    return HELD_BYTES;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    if (!begun) {
      begin(request.head());
    }
    scan(body, 0);
    if (ended) {
      finish();
    }
    // With neither a type nor a length it may be a stream that waits for the server's answers.
    RequestHead head = request.head();
    return finished || scanned >= HELD_BYTES || (head.length() < 0 && head.contentType().isEmpty());
  }

  @Override
  public @Nullable BodyFilter uploadFilter() {
    return finished ? null : this;
  }

  @Override
  public ByteBuf pass(ByteBuf data) throws Refused {
    try {
      scan(data, passed);
      passed += data.readableBytes();
      return data.retain();
    } finally {
      data.release();
    }
  }

  @Override
  public ByteBuf end() throws Refused {
    finish();
    return Unpooled.EMPTY_BUFFER;
  }

  @Override
  public int heldBytes() {
    return 0;
  }

  @Override
  public void close() {}

  private void begin(RequestHead head) throws Refused {
    begun = true;
    for (Matcher charset = CHARSET.matcher(head.contentType()); charset.find(); ) {
      if (!extendsAscii(charset.group(1))) {
        throw BodyScanner.unreadable("its charset is not known to extend ASCII. Send UTF-8");
      }
    }
    List<String> codings = Codings.used(head.headers());
    if (!codings.isEmpty()) {
      compressed =
          new CompressedScan(
              codings, BodyScanner.of(head.contentType(), this::found), request.permit());
      request.onClose(compressed::close);
    }
  }

  /** {@code bytes} start at this place in the body. A server may not undo a coding, or it may. */
  private void scan(ByteBuf bytes, long start) throws Refused {
    int seen = (int) Math.min(scanned - start, bytes.readableBytes());
    ByteBuf fresh = bytes.slice(bytes.readerIndex() + seen, bytes.readableBytes() - seen);
    if (finished || !fresh.isReadable()) {
      return;
    }
    scanned += fresh.readableBytes();
    BodyScanner.scan(scanners, fresh);
    if (compressed != null) {
      compressed.scan(fresh);
    }
    // With its last byte the server has a body of known length, before any end is sent.
    if (scanned == request.head().length()
        || (compressed == null && scanners.stream().allMatch(BodyScanner::isFinished))) {
      finish();
    }
  }

  private void finish() throws Refused {
    finished = true;
    for (BodyScanner scanner : scanners) {
      scanner.end();
    }
    if (compressed != null) {
      compressed.end();
    }
  }

  private void found(String method) throws Refused {
    if (allowed.add(method)) {
      if (allowed.size() > MAX_OVERRIDES) {
        throw BodyScanner.unreadable("it has too many");
      }
      request.authorizeOverride(method);
    }
  }

  private static boolean extendsAscii(String charset) {
    String sample = "&_method=\"{}\"";
    try {
      return new String(sample.getBytes(US_ASCII), Charset.forName(charset)).equals(sample);
    } catch (IllegalArgumentException unknown) {
      return false;
    }
  }
}
