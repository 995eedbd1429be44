package dev.postern.kubernetes.api;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads the parts that all Kubernetes objects share. */
public final class KubeJson {
  public static final ObjectMapper JSON = new ObjectMapper();

  private KubeJson() {}

  public static ObjectNode parse(String json) {
    try {
      return JSON.readValue(json, ObjectNode.class);
    } catch (JsonProcessingException e) {
      // The parser's own message could quote a Secret.
      throw new IllegalArgumentException("not a JSON object");
    }
  }

  public static String name(JsonNode object) {
    return object.path("metadata").path("name").asText();
  }

  public static String namespace(JsonNode object) {
    return object.path("metadata").path("namespace").asText();
  }

  public static String uid(JsonNode object) {
    return object.path("metadata").path("uid").asText();
  }

  /** A time that is missing or malformed is long past. */
  public static Instant time(JsonNode value) {
    try {
      return Instant.parse(value.asText());
    } catch (DateTimeException e) {
      return Instant.EPOCH;
    }
  }

  public static ObjectNode blank(Kind kind, String namespace, String name) {
    ObjectNode object =
        JSON.createObjectNode().put("apiVersion", kind.apiVersion()).put("kind", kind.title);
    object.putObject("metadata").put("namespace", namespace).put("name", name);
    return object;
  }

  /** They are half of a small object, and an update that leaves them out keeps them. */
  public static ObjectNode withoutManagedFields(JsonNode object) {
    ObjectNode copy = object.deepCopy();
    copy.withObjectProperty("metadata").remove("managedFields");
    return copy;
  }

  public static String label(JsonNode object, String key) {
    return object.path("metadata").path("labels").path(key).asText();
  }

  public static Map<String, String> annotations(JsonNode object) {
    Map<String, String> annotations = new TreeMap<>();
    object
        .path("metadata")
        .path("annotations")
        .properties()
        .forEach(entry -> annotations.put(entry.getKey(), entry.getValue().asText()));
    return annotations;
  }

  public static boolean isBeingDeleted(JsonNode object) {
    return object.path("metadata").hasNonNull("deletionTimestamp");
  }

  public static List<JsonNode> items(JsonNode list) {
    List<JsonNode> items = new ArrayList<>();
    list.forEach(items::add);
    return items;
  }
}
