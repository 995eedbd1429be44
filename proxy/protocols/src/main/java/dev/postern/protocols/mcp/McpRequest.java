package dev.postern.protocols.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.HeaderNames;
import dev.postern.engine.inspect.Inspection;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.Operations;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads one JSON-RPC message of MCP, or a batch of them. */
public final class McpRequest {
  private static final int MAX_MESSAGES = 256;
  private static final int MAX_VALUES = 256;
  private static final int MAX_VALUE_CHARS = 64 * 1024;
  private static final int MAX_ID_CHARS = 256;
  private static final List<String> MESSAGE_KEYS =
      List.of("id", "method", "params", "result", "error");
  private static final List<String> PARAMETER_KEYS =
      List.of("name", "uri", "taskId", "arguments", "ref", "notifications", "_meta");

  /** What clients put in {@code _meta} anew for each call. */
  private static final Set<String> PER_CALL =
      Set.of(
          "progressToken",
          "traceparent",
          "tracestate",
          "baggage",
          "callId",
          "claudecode/toolUseId");

  private static final Pattern ENCODED_HEADER = Pattern.compile("=\\?base64\\?(.*)\\?=");

  /** By their folded names. */
  private final Map<String, List<String>> judgedArguments;

  private final Operations operations = new Operations();
  private final List<JsonNode> ids = new ArrayList<>();

  /** Where each value that is new in each call starts and ends. */
  private final List<Integer> volatileEdges = new ArrayList<>();

  private int messages;
  private boolean batch;
  private boolean lists;

  public McpRequest(Set<String> judgedArguments) {
    this.judgedArguments =
        judgedArguments.stream().collect(Collectors.groupingBy(JsonCursor::fold));
  }

  /** After a refusal, {@link #ids} still has those that were read. */
  public void read(ByteBuf body, HttpHeaders headers) throws Refused {
    JsonCursor.read(
        body,
        json -> {
          batch = json.isArray();
          json.eachItem(() -> new Message(json).read(headers));
        });
    if (messages == 0) {
      throw Bodies.unreadable("its batch is empty");
    }
  }

  public Operations operations() {
    return operations;
  }

  /** Of the messages that want an answer. */
  List<JsonNode> ids() {
    return ids;
  }

  /** The body without its ids and progress tokens, which a client makes anew for each call. */
  List<ByteBuf> stableParts(ByteBuf body) {
    List<ByteBuf> parts = new ArrayList<>();
    for (int i = 0; i <= volatileEdges.size(); i += 2) {
      int from = i == 0 ? 0 : volatileEdges.get(i - 1);
      int to = i == volatileEdges.size() ? body.readableBytes() : volatileEdges.get(i);
      parts.add(body.slice(body.readerIndex() + from, to - from));
    }
    return parts;
  }

  boolean isBatch() {
    return batch;
  }

  boolean asksForAList() {
    return lists;
  }

  private final class Message {
    private final JsonCursor json;
    private final Map<String, String> names = new HashMap<>();
    private final Map<String, List<String>> arguments = new HashMap<>();
    private @Nullable String method;
    private boolean isResponse;
    private int values;
    private long chars;

    Message(JsonCursor json) {
      this.json = json;
    }

    void read(HttpHeaders headers) throws Refused {
      if (++messages > MAX_MESSAGES) {
        throw Bodies.unreadable("its batch has over " + MAX_MESSAGES + " messages");
      }
      int idsBefore = ids.size();
      // "_method" folds to "method", so an override is refused here too.
      json.fields(MESSAGE_KEYS, this::field);
      if (isResponse == (method != null)) {
        throw Bodies.unreadable("it is not a JSON-RPC request or response");
      }
      if (method == null) {
        ids.subList(idsBefore, ids.size()).clear();
      } else {
        operations.add(operation(method));
        lists |= method.endsWith("/list");
      }
      checkHeader(headers, "Mcp-Method", method);
      checkHeader(headers, "Mcp-Name", names.get(namingKey()));
    }

    private void field(String key) throws Refused {
      switch (key) {
        case "id" -> {
          markVolatile();
          id();
        }
        case "method" -> method = json.string(key);
        case "params" -> json.fields(PARAMETER_KEYS, this::parameter);
        default -> isResponse = true;
      }
    }

    private void markVolatile() throws Refused {
      int start = json.offset();
      json.afterValue(
          end -> {
            if (end - start <= Inspection.MAX_VOLATILE_BYTES) {
              volatileEdges.addAll(List.of(start, end));
            }
          });
    }

    private void id() throws Refused {
      String id = json.scalar();
      if (id != null && id.length() <= MAX_ID_CHARS) {
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        ids.add(json.isString() ? nodes.textNode(id) : nodes.rawValueNode(new RawValue(id)));
      }
    }

    private void parameter(String key) throws Refused {
      switch (key) {
        case "_meta" ->
            json.eachField(
                name -> {
                  if (PER_CALL.contains(name.name())) {
                    markVolatile();
                  }
                });
        case "arguments" -> json.eachField(this::argument);
        case "ref" ->
            json.fields(
                List.of("name", "uri"),
                kind ->
                    operations.add(
                        kind.equals("uri") ? OperationType.RESOURCE : OperationType.PROMPT,
                        json.string(kind)));
        case "notifications" ->
            json.fields(
                List.of("resourceSubscriptions"),
                list ->
                    json.eachItem(() -> operations.add(OperationType.RESOURCE, json.string(list))));
        default -> names.put(key, json.string(key));
      }
    }

    /**
     * An argument has no values, and so meets no condition, if it holds an object or a null, is
     * very large, or has a twin that some server would take for it. The tool may not be known yet.
     */
    private void argument(JsonCursor.Key key) throws Refused {
      List<String> judged = judgedArguments.getOrDefault(key.folded(), List.of());
      List<@Nullable String> items = new ArrayList<>();
      if (judged.contains(key.name())) {
        json.eachItem(
            () -> {
              String item = ++values > MAX_VALUES ? null : json.scalar();
              chars += item == null ? 0 : item.length();
              if (!items.contains(null)) {
                items.add(chars > MAX_VALUE_CHARS ? null : item);
              }
            });
      }
      for (String name : judged) {
        boolean plain = name.equals(key.name()) && !items.contains(null);
        arguments.merge(name, plain ? List.copyOf(items) : List.of(), (one, twin) -> List.of());
      }
    }

    private Operation operation(String called) throws Refused {
      OperationType type =
          switch (called) {
            case "tools/call" -> OperationType.TOOL;
            case "prompts/get" -> OperationType.PROMPT;
            case "resources/read", "resources/subscribe" -> OperationType.RESOURCE;
            default -> OperationType.METHOD;
          };
      String name = type == OperationType.METHOD ? called : names.get(namingKey());
      if (name == null) {
        throw Bodies.unreadable("its parameters have no \"" + namingKey() + '"');
      }
      return new Operation(type, name, type == OperationType.TOOL ? arguments : Map.of());
    }

    private String namingKey() {
      String called = requireNonNullElse(method, "");
      return called.startsWith("resources/")
          ? "uri"
          : called.startsWith("tasks/") ? "taskId" : "name";
    }
  }

  /** A gateway may route on the header, so it must say what the body says. */
  static void checkHeader(HttpHeaders headers, String name, @Nullable String inBody)
      throws Refused {
    for (Map.Entry<String, String> header : headers) {
      if (HeaderNames.isAmong(header.getKey(), List.of(name.toLowerCase(Locale.ROOT)))
          && (inBody == null || !says(header.getValue(), inBody))) {
        throw Bodies.unreadable("its " + name + " header does not agree with its body");
      }
    }
  }

  private static boolean says(String header, String value) {
    Matcher encoded = ENCODED_HEADER.matcher(header);
    return encoded.matches()
        ? encoded.group(1).equals(Base64.getEncoder().encodeToString(value.getBytes(UTF_8)))
        : header.equals(value);
  }
}
