package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads objects. A call blocks, and throws unchecked if the API server fails. */
public interface ApiReader {
  /** Null also where the kind's CRD is not installed. */
  @Nullable ObjectNode get(Kind kind, String namespace, String name);

  List<JsonNode> list(Kind kind, String namespace, String query);
}
