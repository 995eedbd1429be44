package dev.postern.protocols.message;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.google.common.base.Utf8;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A cursor in one JSON text, which is strict UTF-8 and repeats no key. It builds no tree, and makes
 * a string only of what is asked for, so a text of any size takes little heap. Whatever a reader
 * leaves of a value is skipped.
 */
public final class JsonCursor {
  public static final int MAX_TEXT_CHARS = 1 << 20;

  private static final int PIECE_BYTES = 8192;
  private static final int MAX_KEYS = 20_000;
  private static final StreamReadConstraints LIMITS =
      StreamReadConstraints.builder()
          .maxNestingDepth(200)
          .maxTokenCount(1_000_000)
          .maxNameLength(4096)
          .maxStringLength(MAX_TEXT_CHARS)
          .build();

  public interface ValueReader {
    void read() throws Refused;
  }

  public interface FieldReader<K> {
    void read(K key) throws Refused;
  }

  /**
   * An object's key.
   *
   * @param folded as a lenient server compares it: Go ignores case, protobuf takes {@code a_b} for
   *     {@code aB}, and C stops at a NUL
   */
  public record Key(String name, String folded) {}

  private final ByteBuf text;
  private final JsonParser parser;
  private final Map<String, Key> keys = new HashMap<>();
  private int keyChars;
  private int keysOfOpenObjects;
  private @Nullable IntConsumer wantsNextOffset;

  private JsonCursor(ByteBuf text, JsonParser parser) {
    this.text = text;
    this.parser = parser;
  }

  /** Gives {@code reader} a cursor at the text's one value. */
  public static void read(ByteBuf text, FieldReader<JsonCursor> reader) throws Refused {
    // A factory keeps the keys that it has seen, so no two texts share one.
    JsonFactory factory =
        JsonFactory.builder()
            .streamReadConstraints(LIMITS)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .build();
    try (JsonParser parser = factory.createParser(stream(text))) {
      JsonCursor json = new JsonCursor(text, parser);
      if (json.next() == null) {
        throw Bodies.unreadable("it is empty");
      }
      reader.read(json);
      json.skipRest();
      if (json.next() != null) {
        throw Bodies.unreadable("more follows its JSON value");
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  /** The parser lets overlong forms pass, which servers read in several ways. */
  public static void requireUtf8(ByteBuf text) throws Refused {
    byte[] piece = new byte[Math.min(text.readableBytes(), PIECE_BYTES)];
    for (ByteBuf rest = text.duplicate(); rest.isReadable(); ) {
      int length = Math.min(rest.readableBytes(), piece.length);
      // A piece ends before a character's first byte.
      while (length > PIECE_BYTES - 3
          && length < rest.readableBytes()
          && (rest.getByte(rest.readerIndex() + length) & 0xc0) == 0x80) {
        length--;
      }
      rest.readBytes(piece, 0, length);
      if (!Utf8.isWellFormed(piece, 0, length)) {
        throw Bodies.unreadable("it is not UTF-8");
      }
    }
  }

  public static String fold(String key) {
    StringBuilder folded = new StringBuilder(key.length());
    for (int i = 0; i < key.length() && key.charAt(i) != 0; i++) {
      if (key.charAt(i) != '_' && key.charAt(i) != '-') {
        folded.append(Character.toLowerCase(Character.toUpperCase(key.charAt(i))));
      }
    }
    return folded.toString();
  }

  public boolean isObject() {
    return parser.hasToken(JsonToken.START_OBJECT);
  }

  public boolean isArray() {
    return parser.hasToken(JsonToken.START_ARRAY);
  }

  public boolean isString() {
    return parser.hasToken(JsonToken.VALUE_STRING);
  }

  public boolean isNull() {
    return parser.hasToken(JsonToken.VALUE_NULL);
  }

  public boolean isTrue() {
    return parser.hasToken(JsonToken.VALUE_TRUE);
  }

  public boolean isFalse() {
    return parser.hasToken(JsonToken.VALUE_FALSE);
  }

  /** Each field, if this is an object. */
  public void eachField(FieldReader<Key> reader) throws Refused {
    if (!isObject()) {
      return;
    }
    int outer = keysOfOpenObjects;
    while (next() != JsonToken.END_OBJECT) {
      Key key = key();
      next();
      reader.read(key);
      skipRest();
    }
    keysOfOpenObjects = outer;
  }

  /** The fields of these names. A key that only some servers would take for one is refused. */
  public void fields(Collection<String> names, FieldReader<String> reader) throws Refused {
    List<String> folded = names.stream().map(JsonCursor::fold).toList();
    eachField(
        key -> {
          if (names.contains(key.name())) {
            reader.read(key.name());
          } else if (folded.contains(key.folded())) {
            throw Bodies.misspeltKey();
          }
        });
  }

  /** Each item of an array. Any other value is its own one item. */
  public void eachItem(ValueReader reader) throws Refused {
    if (!isArray()) {
      reader.read();
      return;
    }
    while (next() != JsonToken.END_ARRAY) {
      reader.read();
      skipRest();
    }
  }

  /** A string's value, or a number or a boolean as written. Null for anything else. */
  public @Nullable String scalar() throws Refused {
    try {
      return isNull() || !parser.currentToken().isScalarValue() ? null : parser.getText();
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  /** The value of a field that must be a string. */
  public String string(String field) throws Refused {
    if (!isString()) {
      throw Bodies.unreadable("its \"" + field + "\" is not a string");
    }
    return requireNonNull(scalar());
  }

  /** A whole number from 0 to {@code max}. Anything else counts as 0. */
  public long count(long max) throws Refused {
    String digits = isString() ? null : scalar();
    return digits != null && digits.matches("[0-9]{1,18}")
        ? Math.min(Long.parseLong(digits), max)
        : 0;
  }

  /** Whether this string begins so on the wire. It is not read. */
  public boolean startsWith(String ascii) {
    int start = text.readerIndex() + offset() + 1;
    boolean same = isString() && start + ascii.length() <= text.writerIndex();
    for (int i = 0; same && i < ascii.length(); i++) {
      same = text.getByte(start + i) == ascii.charAt(i);
    }
    return same;
  }

  /** Tells about how many bytes this string takes, once it has been skipped. */
  public void measure(IntConsumer bytes) {
    int start = offset();
    wantsNextOffset = next -> bytes.accept(Math.max(0, next - start - "\"\",".length()));
  }

  /** Passes over this value, and tells where the next token starts once that is known. */
  public void afterValue(IntConsumer offset) throws Refused {
    skipRest();
    wantsNextOffset = offset;
  }

  /** Where the present token starts, from the start of the text. */
  public int offset() {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  private void skipRest() throws Refused {
    if (isObject()) {
      eachField(key -> {});
    } else if (isArray()) {
      eachItem(() -> {});
    }
  }

  /** Keys are all that the parser keeps, so their number and size are bounded here. */
  private Key key() throws Refused {
    String name = parser.getParsingContext().getCurrentName();
    Key key = keys.get(name);
    if (key == null) {
      key = new Key(name, fold(name));
      keys.put(name, key);
      keyChars += name.length();
    }
    if (++keysOfOpenObjects > MAX_KEYS || keys.size() > MAX_KEYS || keyChars > MAX_TEXT_CHARS / 2) {
      throw Bodies.unreadable("its JSON has too many different keys");
    }
    return key;
  }

  private @Nullable JsonToken next() throws Refused {
    try {
      JsonToken token = parser.nextToken();
      IntConsumer waiting = wantsNextOffset;
      if (waiting != null && token != null) {
        wantsNextOffset = null;
        waiting.accept(offset());
      }
      return token;
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  private static InputStream stream(ByteBuf text) {
    return new ByteBufInputStream(text.duplicate());
  }

  /** The parser's message may quote the text, and so is not passed on. */
  private static Refused unreadable(IOException failure) {
    if (failure instanceof StreamConstraintsException) {
      return Bodies.unreadable("its JSON is nested too deeply, or has too many or too long values");
    }
    return Bodies.unreadable(
        String.valueOf(failure.getMessage()).startsWith("Duplicate")
            ? "its JSON repeats a key"
            : "it is not valid JSON");
  }
}
