package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import dev.postern.protocols.graphql.GraphQlRequest;
import dev.postern.protocols.message.JsonCursor;
import graphql.ExecutionInput;
import graphql.GraphQL;
import graphql.schema.idl.RuntimeWiring;
import graphql.schema.idl.SchemaGenerator;
import graphql.schema.idl.SchemaParser;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Input: a GraphQL request in JSON. It is also tried as the query itself. */
public final class GraphqlTarget {
  private static final JsonMapper JSON = new JsonMapper();
  private static final GraphQL SERVER = server();

  private GraphqlTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String query = JSON.createObjectNode().put("query", new String(input, UTF_8)).toString();
    List.of(input, query.getBytes(UTF_8)).forEach(GraphqlTarget::comparesAField);
  }

  /** Whether Postern read it and the server ran a field, each of which must have been judged. */
  static boolean comparesAField(byte[] input) {
    HttpHeaders headers = new DefaultHttpHeaders().add("Content-Type", "application/json");
    RequestHead head = new RequestHead("POST", "/", null, headers, input.length, false, false);
    ByteBuf body = Unpooled.wrappedBuffer(input);
    List<Operation> judged;
    JsonNode sent;
    try {
      JsonCursor.requireUtf8(body);
      judged = GraphQlRequest.read(head, body, chars -> {}).list();
      sent = JSON.readTree(input);
    } catch (Refused | IOException refused) {
      return false;
    }
    List<Operation> ran = new ArrayList<>();
    for (JsonNode one : sent.isArray() ? sent : List.of(sent)) {
      SERVER.execute(
          ExecutionInput.newExecutionInput(one.path("query").asText())
              .operationName(one.path("operationName").textValue())
              .graphQLContext(Map.of("ran", ran)));
    }
    check(judged.containsAll(ran), "each field that a server runs was judged");
    return !ran.isEmpty();
  }

  private static GraphQL server() {
    String fields = " {a(s: String): Int, b(s: String): Int, c(s: String): Int}";
    RuntimeWiring.Builder wiring = RuntimeWiring.newRuntimeWiring();
    Map.of("Query", OperationType.QUERY, "Mutation", OperationType.MUTATION)
        .forEach(
            (root, type) ->
                wiring.type(
                    root,
                    builder ->
                        builder.defaultDataFetcher(
                            field -> {
                              List<Operation> ran = field.getGraphQlContext().get("ran");
                              ran.add(new Operation(type, field.getField().getName()));
                              return 1;
                            })));
    return GraphQL.newGraphQL(
            new SchemaGenerator()
                .makeExecutableSchema(
                    new SchemaParser().parse("type Query" + fields + " type Mutation" + fields),
                    wiring.build()))
        .build();
  }
}
