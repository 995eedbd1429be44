package dev.postern.protocols.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.Codings;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import java.util.regex.Pattern;

/** What holds for each body that is read whole. */
public final class Bodies {
  public static final int MAX_BYTES = Inspection.MAX_WHOLE_BYTES;

  public static final String JSON = "application/json";

  private static final Pattern UTF_8_PARAMETER =
      Pattern.compile("\\s*(;\\s*(charset=\"?utf-?8\"?\\s*)?)?$");
  private static final Pattern JSON_TYPE = Pattern.compile("application/([\\w.-]+\\+)?json");

  private Bodies() {}

  /** Refuses as early as it can. Returns whether all of the body is there. */
  public static boolean isWhole(RequestHead head, ByteBuf body, boolean ended) throws Refused {
    if (head.websocket()) {
      throw unreadable("it asks for a WebSocket");
    }
    if (Math.max(head.length(), body.readableBytes()) > MAX_BYTES) {
      throw tooLarge();
    }
    if (!Codings.used(head.headers()).isEmpty()) {
      throw unreadable("it has a Content-Encoding. Send it uncompressed");
    }
    if (ended) {
      JsonCursor.requireUtf8(body);
    }
    return ended;
  }

  /** The type of a body in UTF-8. With any other parameter it equals no type. */
  public static String mediaType(RequestHead head) {
    String type = head.contentType();
    return type.length() > 200 ? "" : UTF_8_PARAMETER.matcher(type).replaceFirst("");
  }

  /** Under another type, a server may read the same bytes as a form. */
  public static void requireJson(RequestHead head) throws Refused {
    if (!JSON_TYPE.matcher(mediaType(head)).matches()) {
      throw unreadable("its Content-Type is not application/json in UTF-8");
    }
  }

  public static void refuseOverride(JsonCursor.Key key) throws Refused {
    if (QueryString.namesMethod(key.name())) {
      throw unreadable("it has a method override");
    }
  }

  public static Refused unreadable(String why) {
    return new Refused(
        Reason.OPERATION_NOT_ALLOWED,
        "The policy must read this request, and cannot: " + why + ".");
  }

  public static Refused misspeltKey() {
    return unreadable("a key differs from one that is judged only in case or punctuation");
  }

  public static Refused tooLarge() {
    return new Refused(
        Reason.UPLOAD_TOO_LARGE,
        "The policy must read this request whole, and holds 34 MiB at most.");
  }

  public static String oneLine(String text) {
    return text.strip().replace('\n', ' ');
  }

  public static Inspection.Answer answer(int status, JsonNode body) {
    return new Inspection.Answer(status, JSON, body.toString().getBytes(UTF_8));
  }
}
