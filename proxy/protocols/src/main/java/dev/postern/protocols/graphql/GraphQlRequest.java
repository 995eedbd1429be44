package dev.postern.protocols.graphql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.QueryString;
import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.Operations;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a GraphQL request from its URL, or from a body that holds one or a batch. */
public final class GraphQlRequest {
  private static final int MAX_BATCH = 100;

  /** Keys by which some server finds a query, or a stored one, in a URL. Folded. */
  private static final Set<String> CHOOSING =
      Set.of(
          "query",
          "operationname",
          "extensions",
          "id",
          "documentid",
          "docid",
          "queryid",
          "hash",
          "queryhash",
          "operations",
          "json");

  /** Pays for a parse before it is made. */
  public interface Work {
    void take(long queryChars) throws Refused;
  }

  private final Operations operations = new Operations();
  private final Work work;
  private int entries;
  private int chars;

  private GraphQlRequest(Work work) {
    this.work = work;
  }

  public static Operations read(RequestHead head, ByteBuf body, Work work) throws Refused {
    GraphQlRequest request = new GraphQlRequest(work);
    if (body.isReadable()) {
      request.readBody(head, body);
    } else {
      request.readUrl(head.target());
    }
    return request.operations;
  }

  private void readBody(RequestHead head, ByteBuf body) throws Refused {
    if (!QueryString.values(head.target(), name -> CHOOSING.contains(JsonCursor.fold(name)))
        .isEmpty()) {
      throw Bodies.unreadable("both its URL and its body say what to run");
    }
    if (Bodies.mediaType(head).equals("application/graphql")) {
      if (body.readableBytes() > JsonCursor.MAX_TEXT_CHARS) {
        throw tooLong();
      }
      Entry entry = new Entry();
      entry.query = body.toString(UTF_8);
      entry.finish();
      return;
    }
    Bodies.requireJson(head);
    JsonCursor.read(body, json -> json.eachItem(() -> new Entry().read(json)));
    if (entries == 0) {
      throw Bodies.unreadable("its batch is empty");
    }
  }

  private void readUrl(String target) throws Refused {
    Map<String, List<String>> parameters;
    try {
      parameters =
          QueryStringDecoder.builder().maxParams(Integer.MAX_VALUE).build(target).parameters();
    } catch (IllegalArgumentException strayPercent) {
      throw Bodies.unreadable("its URL is not percent-encoded");
    }
    Entry entry = new Entry();
    for (Map.Entry<String, List<String>> parameter : parameters.entrySet()) {
      if (parameter.getValue().size() > 1 || target.contains(";")) {
        throw Bodies.unreadable("its URL repeats a parameter, or holds a semicolon");
      }
      String value = parameter.getValue().get(0);
      switch (parameter.getKey()) {
        case "query" -> entry.query = value;
        case "operationName" -> entry.operationName = value;
        case "extensions" ->
            JsonCursor.read(Unpooled.wrappedBuffer(value.getBytes(UTF_8)), entry::readExtensions);
        case "variables" -> {}
        default -> throw unknownKey();
      }
    }
    entry.finish();
  }

  /** Any other key may name a stored query, which a server would run instead. */
  private static Refused unknownKey() {
    return Bodies.unreadable("it has more than query, operationName, variables and extensions");
  }

  private static Refused tooLong() {
    return Bodies.unreadable("it has over 1 MiB of query text, or over 100 queries");
  }

  private final class Entry {
    private @Nullable String query;
    private @Nullable String operationName;
    private boolean persisted;
    private @Nullable String hash;

    void read(JsonCursor json) throws Refused {
      json.eachField(
          key -> {
            switch (key.name()) {
              case "query" -> query = json.isNull() ? null : json.string("query");
              case "operationName" ->
                  operationName = json.isNull() ? null : json.string("operationName");
              case "extensions" -> readExtensions(json);
              case "variables" -> {}
              default -> throw unknownKey();
            }
          });
      finish();
    }

    /** Some servers parse a string here as JSON. */
    void readExtensions(JsonCursor json) throws Refused {
      if (!json.isObject() && !json.isNull()) {
        throw Bodies.unreadable("its \"extensions\" is not an object");
      }
      json.fields(
          List.of("persistedQuery"),
          unused -> {
            persisted = true;
            json.fields(List.of("sha256Hash"), key -> hash = json.string(key));
          });
    }

    void finish() throws Refused {
      if (query == null || (persisted && !Sha256.hex(query.getBytes(UTF_8)).equals(hash))) {
        throw Bodies.unreadable("it has no query, or names a stored one. Send the query's text");
      }
      chars += query.length();
      if (++entries > MAX_BATCH || chars > JsonCursor.MAX_TEXT_CHARS) {
        throw tooLong();
      }
      work.take(query.length());
      boolean unnamed = operationName == null || operationName.isEmpty();
      RootFields.addTo(operations, query, unnamed ? null : operationName);
    }
  }
}
