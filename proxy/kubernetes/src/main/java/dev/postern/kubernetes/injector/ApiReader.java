package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kubernetes.api.Kind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads objects for admission. A call blocks, and throws unchecked if the API server fails. */
interface ApiReader {
  /** Null also where the kind's CRD is not installed. */
  @Nullable ObjectNode get(Kind kind, String namespace, String name);

  List<JsonNode> list(Kind kind, String namespace, String query);
}
