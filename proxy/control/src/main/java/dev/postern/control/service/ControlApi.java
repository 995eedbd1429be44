package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.google.common.io.Resources;
import dev.postern.control.live.Actor;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.live.GrantDraft;
import dev.postern.control.live.LiveControl;
import dev.postern.control.service.HttpService.Reply;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The calls of the control API, as {@code openapi.yaml} describes them. */
public final class ControlApi {
  public static final String ACTOR_HEADER = "Postern-Actor";

  private static final Pattern ITEM =
      Pattern.compile("(/v1/(?:clients|grants|approvals)/)([^/]+)(/\\w+)?");
  private static final int MAX_REASON_CHARS = 500;

  record NewClient(@Nullable String policy, @Nullable String ttl, @Nullable String name) {}

  record NewGrant(
      @Nullable String request,
      @JsonProperty("for") @Nullable String time,
      @Nullable Integer uses,
      @Nullable List<String> methods,
      @Nullable List<String> paths) {}

  record Rejection(@Nullable String reason) {}

  record Port(int port) {}

  private final LiveControl control;
  private final IntConsumer reservePort;

  /** {@code reservePort} puts one of this machine's ports out of every rule's reach. */
  public ControlApi(LiveControl control, IntConsumer reservePort) {
    this.control = control;
    this.reservePort = reservePort;
  }

  /** A change is answered only once the disk has it. */
  Reply answer(FullHttpRequest request, String caller) throws ControlException {
    QueryStringDecoder target = new QueryStringDecoder(request.uri());
    Matcher item = ITEM.matcher(target.rawPath());
    boolean named = item.matches();
    String call =
        request.method()
            + " "
            + (named
                ? item.group(1) + "ID" + requireNonNullElse(item.group(3), "")
                : target.rawPath());
    if (request.method().equals(HttpMethod.GET)) {
      return read(call, target);
    }
    String claimed = request.headers().get(ACTOR_HEADER);
    Actor by = new Actor(caller, claimed == null ? null : oneLine(claimed, 100));
    Object changed = change(call, named ? item.group(2) : "", request.content(), by);
    control.changes.sync();
    return Reply.json(named ? 200 : 201, ControlJson.write(changed));
  }

  private Reply read(String call, QueryStringDecoder target) throws ControlException {
    return switch (call) {
      case "GET /v1/clients" -> list(control.clients.list());
      case "GET /v1/grants" -> list(control.grants.list());
      case "GET /v1/approvals" -> list(control.approvals.list());
      case "GET /v1/tokens" -> list(control.tokens.list());
      case "GET /v1/records" -> Reply.json(200, control.recent.since(since(target)));
      case "GET /v1/openapi.yaml" -> new Reply(200, "application/yaml", description());
      default -> throw noSuchCall();
    };
  }

  private Object change(String call, String id, ByteBuf body, Actor by) throws ControlException {
    switch (call) {
      case "POST /v1/clients" -> {
        NewClient wanted = parse(body, NewClient.class);
        return control.clients.create(
            required(wanted.policy(), "policy"),
            GrantDraft.duration(required(wanted.ttl(), "ttl")),
            wanted.name(),
            by);
      }
      case "POST /v1/grants" -> {
        return control.grants.create(draftIn(body), by);
      }
      case "DELETE /v1/clients/ID", "DELETE /v1/grants/ID" -> {
        try {
          return call.contains("clients")
              ? control.clients.revoke(id, by)
              : control.grants.revoke(id, by);
        } finally {
          control.changed();
        }
      }
      case "POST /v1/approvals/ID/approve" -> {
        return control.approvals.answer(id, true, null, by);
      }
      case "POST /v1/approvals/ID/reject" -> {
        String reason =
            oneLine(
                requireNonNullElse(parse(body, Rejection.class).reason(), ""), MAX_REASON_CHARS);
        return control.approvals.answer(id, false, reason.isEmpty() ? null : reason, by);
      }
      case "POST /v1/reserved-ports" -> {
        Port port = parse(body, Port.class);
        if (port.port() < 1 || port.port() > 65_535) {
          throw ControlException.invalid("a port is from 1 to 65535");
        }
        reservePort.accept(port.port());
        return port;
      }
      default -> throw noSuchCall();
    }
  }

  static GrantDraft draftIn(ByteBuf body) throws ControlException {
    NewGrant wanted = parse(body, NewGrant.class);
    return new GrantDraft(
        required(wanted.request(), "request"),
        GrantDraft.duration(requireNonNullElse(wanted.time(), "1h")),
        wanted.uses(),
        wanted.methods(),
        wanted.paths());
  }

  private static Reply list(List<?> items) {
    return Reply.json(200, ControlJson.write(items));
  }

  private static <T> T parse(ByteBuf body, Class<T> type) throws ControlException {
    try {
      return required(
          ControlJson.MAPPER.readValue(body.isReadable() ? body.toString(UTF_8) : "{}", type),
          "body");
    } catch (JsonProcessingException e) {
      throw ControlException.invalid(
          e instanceof JsonMappingException wrong && !wrong.getPath().isEmpty()
              ? "\"" + wrong.getPath().get(0).getFieldName() + "\" is unknown, or of the wrong type"
              : "the body is not one JSON object");
    }
  }

  private static <T> T required(@Nullable T value, String name) throws ControlException {
    if (value == null) {
      throw ControlException.invalid("\"" + name + "\" is missing");
    }
    return value;
  }

  static Instant since(QueryStringDecoder target) throws ControlException {
    try {
      String time =
          target.parameters().getOrDefault("since", List.of("1970-01-01T00:00:00Z")).get(0);
      return Instant.ofEpochMilli(Instant.parse(time).toEpochMilli());
    } catch (DateTimeException | ArithmeticException e) {
      throw ControlException.invalid("\"since\" is not a time such as 2030-01-31T12:00:00Z");
    }
  }

  private static String oneLine(String text, int maxChars) throws ControlException {
    if (text.length() > maxChars) {
      throw ControlException.invalid("the text is longer than " + maxChars + " characters");
    }
    return text.replaceAll("[\\s\\p{Cc}]+", " ").strip();
  }

  private static String description() {
    try {
      return Resources.toString(Resources.getResource(ControlApi.class, "openapi.yaml"), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ControlException noSuchCall() {
    return ControlException.notFound("there is no such call; see GET /v1/openapi.yaml");
  }
}
