package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.primitives.Bytes;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.HttpService.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Calls an {@link HttpService} over a stream that no HTTP client can dial. */
public final class RawHttp {
  private static final Pattern HEAD =
      Pattern.compile("(?is)HTTP/1.1 ([0-9]{3}) .*\r\nContent-Length: ([0-9]{1,8})\r\n.*");
  private static final int MAX_HEAD_BYTES = 4096;

  private RawHttp() {}

  public static byte[] request(
      String method, String target, @Nullable String onBehalfOf, String body) {
    byte[] content = body.getBytes(UTF_8);
    String actor =
        onBehalfOf == null
            ? ""
            : ControlApi.ACTOR_HEADER + ": " + onBehalfOf.replaceAll("[^ -~]", "?") + "\r\n";
    String head =
        "%s %s HTTP/1.1\r\nHost: postern\r\n%sContent-Length: %d\r\n\r\n"
            .formatted(method, target, actor, content.length);
    return Bytes.concat(head.getBytes(US_ASCII), content);
  }

  public static Reply reply(InputStream in) throws IOException {
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n") < 0) {
      int next = in.read();
      if (next < 0 || head.length() > MAX_HEAD_BYTES) {
        throw new IOException("there was no answer");
      }
      head.append((char) next);
    }
    Matcher parts = HEAD.matcher(head);
    if (!parts.matches()) {
      throw new IOException("the answer is not Postern's");
    }
    byte[] body = new byte[Integer.parseInt(parts.group(2))];
    if (in.readNBytes(body, 0, body.length) < body.length) {
      throw new IOException("the answer was cut short");
    }
    return Reply.json(Integer.parseInt(parts.group(1)), new String(body, UTF_8));
  }

  /** Throws the error that the reply holds, if any. */
  public static JsonNode json(Reply reply) throws ControlException {
    try {
      JsonNode json = ControlJson.MAPPER.readTree(reply.body());
      if (reply.status() >= 300) {
        throw new ControlException(
            reply.status(), json.path("error").asText("the call is too large"));
      }
      return json;
    } catch (JsonProcessingException e) {
      throw new ControlException(502, "the proxy's answer is not JSON");
    }
  }
}
