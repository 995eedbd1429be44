package dev.postern.credential;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Masks text that is there whole: the names and values of headers, and a reason phrase. */
final class HeaderMasker implements SecretIndex.Matches {
  private final EchoSearch search;
  private final Runnable onEcho;
  private @Nullable BitSet marked;

  HeaderMasker(EchoSearch search, Runnable onEcho) {
    this.search = search;
    this.onEcho = onEcho;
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
  }

  /** Where it frames nothing, as in an interim response, it may hold any text. */
  private static boolean framesBody(Map.Entry<CharSequence, CharSequence> field) {
    return HttpHeaderNames.CONTENT_LENGTH.contentEqualsIgnoreCase(field.getKey())
        && field.getValue().chars().allMatch(c -> c >= '0' && c <= '9');
  }

  private boolean holdsEcho(HttpHeaders headers) {
    for (var fields = headers.iteratorCharSequence(); fields.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      if (echoesIn(field.getKey()) != null || echoesIn(field.getValue()) != null) {
        return true;
      }
    }
    return false;
  }

  private @Nullable BitSet echoesIn(CharSequence text) {
    int length = text.length();
    byte[] bytes = Masker.scratch(length + Words.SLACK);
    for (int i = 0; i < length; i++) {
      bytes[i] = (byte) text.charAt(i);
    }
    marked = null;
    search.find(bytes, length, this);
    return marked;
  }
}
