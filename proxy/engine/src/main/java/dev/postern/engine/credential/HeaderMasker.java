package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Masks text that does not stream: the names and values of headers, and a reason phrase. */
final class HeaderMasker implements SecretIndex.Matches {
  /** A mask in one of these would send the client to another resource. */
  private static final List<String> LINKS =
      List.of("location", "content-location", "link", "content-disposition");

  private final EchoSearch search;
  private final Runnable onEcho;
  private @Nullable BitSet marked;
  private boolean sawAmbiguous;

  HeaderMasker(EchoSearch search, Runnable onEcho) {
    this.search = search;
    this.onEcho = onEcho;
  }

  void refuseAmbiguousLinks(HttpHeaders headers) throws Refused {
    for (String name : search.hasAmbiguous() ? LINKS : List.<String>of()) {
      if (echoesIn(String.join(" ", headers.getAll(name))) != null && sawAmbiguous) {
        onEcho.run();
        throw Masker.tooShortToMask();
      }
    }
  }

  /** Keeps the order of the fields. */
  void mask(HttpHeaders headers) {
    if (!holdsEcho(headers)) {
      return;
    }
    List<Map.Entry<CharSequence, CharSequence>> fields = new ArrayList<>();
    headers
        .iteratorCharSequence()
        .forEachRemaining(field -> fields.add(Map.entry(field.getKey(), field.getValue())));
    headers.clear();
    for (Map.Entry<CharSequence, CharSequence> field : fields) {
      if (framesBody(field)) {
        headers.add(field.getKey(), field.getValue());
      } else {
        headers.add(mask(field.getKey()), mask(field.getValue()));
      }
    }
  }

  CharSequence mask(CharSequence text) {
    BitSet echoes = echoesIn(text);
    if (echoes == null) {
      return text;
    }
    StringBuilder masked = new StringBuilder(text);
    for (int at = echoes.nextSetBit(0); at >= 0; at = echoes.nextSetBit(at + 1)) {
      masked.setCharAt(at, '*');
      if (!echoes.get(at + 1)) {
        onEcho.run();
      }
    }
    return new AsciiString(masked);
  }

  @Override
  public void found(int start, int end, boolean ambiguous) {
    if (marked == null) {
      marked = new BitSet();
    }
    marked.set(start, end);
    sawAmbiguous |= ambiguous;
  }

  /** A framing header that frames nothing, as in an interim response, may hold any text. */
  private static boolean framesBody(Map.Entry<CharSequence, CharSequence> field) {
    return HttpHeaderNames.CONTENT_LENGTH.contentEqualsIgnoreCase(field.getKey())
        && field.getValue().chars().allMatch(c -> c >= '0' && c <= '9');
  }

  /** One search over all the fields costs far less than one for each. */
  private boolean holdsEcho(HttpHeaders headers) {
    int length = 0;
    for (var fields = headers.iteratorCharSequence(); fields.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      length = append(field.getValue(), append(field.getKey(), length));
    }
    return length > 0 && search(length) != null;
  }

  private @Nullable BitSet echoesIn(CharSequence text) {
    return search(append(text, 0) - 1);
  }

  /** Adds the text and a separator to the scratch buffer, and returns the new length. */
  private static int append(CharSequence text, int at) {
    int length = text.length();
    byte[] bytes = Masker.scratch(at + length + 1 + Words.SLACK);
    if (text instanceof AsciiString ascii) {
      ascii.copy(0, bytes, at, length);
    } else {
      for (int i = 0; i < length; i++) {
        bytes[at + i] = (byte) text.charAt(i);
      }
    }
    bytes[at + length] = 0x7f;
    return at + length + 1;
  }

  private @Nullable BitSet search(int length) {
    marked = null;
    search.find(Masker.scratch(0), length, this);
    return marked;
  }
}
