package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A record, as those who follow the log get it once the chain has it. */
public final class Published {
  private final Event event;
  private final @Nullable RequestRecord request;
  private final boolean ended;

  Published(Event event, @Nullable RequestRecord request, boolean ended) {
    this.event = event;
    this.request = request;
    this.ended = ended;
  }

  /** Null unless it is a request's. It may be read only during the call that passes this. */
  public @Nullable RequestRecord request() {
    return request;
  }

  /** The request, if this is the record of its end. */
  public Optional<RequestRecord> endedRequest() {
    return ended ? Optional.ofNullable(request) : Optional.empty();
  }

  /** False for a {@code start}. */
  public boolean hasEnded() {
    return ended;
  }

  public Text text() {
    return new Text(event.timeMillis(), event.text());
  }

  /** The record's fields, which are cheap to keep. */
  public static final class Text {
    private final long timeMillis;
    private final byte[] fields;

    private Text(long timeMillis, byte[] fields) {
      this.timeMillis = timeMillis;
      this.fields = fields;
    }

    public long timeMillis() {
      return timeMillis;
    }

    public int bytes() {
      return fields.length;
    }

    /** Returns false, and writes nothing, if there is no room. */
    public boolean writeTo(ByteBuffer buffer) {
      boolean fits = buffer.remaining() >= Long.BYTES + Integer.BYTES + fields.length;
      if (fits) {
        buffer.putLong(timeMillis).putInt(fields.length).put(fields);
      }
      return fits;
    }

    public static Text readFrom(ByteBuffer buffer) {
      Text text = new Text(buffer.getLong(), new byte[buffer.getInt()]);
      buffer.get(text.fields);
      return text;
    }

    /** As in the log, but for the fields of the chain. */
    public String json() {
      return "{\"time\":\""
          + Instant.ofEpochMilli(timeMillis)
          + '"'
          + new String(fields, US_ASCII)
          + "}";
    }
  }
}
