package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kubernetes.binding.Names;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and writes objects as JSON. Nothing is cached: a Pod may follow its Sandbox at once. */
public final class ApiObjects implements ApiReader {
  private final KubernetesClient client;

  public ApiObjects(KubernetesClient client) {
    this.client = client;
  }

  @Override
  public @Nullable ObjectNode get(Kind kind, String namespace, String name) {
    // Names come from the objects under review, and must not be able to steer a request.
    String body = Names.isName(name) ? client.raw(kind.path(namespace) + "/" + name) : null;
    return body == null ? null : KubeJson.parse(body);
  }

  @Override
  public List<JsonNode> list(Kind kind, String namespace, String query) {
    String body = client.raw(kind.path(namespace) + (query.isEmpty() ? "" : "?" + query));
    return body == null ? List.of() : KubeJson.items(KubeJson.parse(body).path("items"));
  }

  /** False if someone else wrote first. An object with a resourceVersion is an update. */
  public boolean write(Kind kind, String namespace, ObjectNode object) {
    return object.path("metadata").has("resourceVersion")
        ? send("PUT", kind.path(namespace) + "/" + KubeJson.name(object), object)
        : send("POST", kind.path(namespace), object);
  }

  /** False if someone else wrote first. */
  public boolean writeStatus(Kind kind, ObjectNode object) {
    return send("PUT", pathOf(kind, object) + "/status", object);
  }

  /** Returns the object as it was stored. */
  public ObjectNode create(Kind kind, String namespace, ObjectNode object) {
    String stored = client.raw(kind.path(namespace), "POST", object.toString());
    if (stored == null) {
      throw new KubernetesClientException(
          new StatusBuilder()
              .withCode(404)
              .withMessage("there is no such namespace, or no kind " + kind.title)
              .build());
    }
    return KubeJson.parse(stored);
  }

  /** Given its UID, never a later object of the same name. One that is gone is no failure. */
  public void delete(Kind kind, JsonNode object) {
    ObjectNode options = KubeJson.JSON.createObjectNode();
    if (!KubeJson.uid(object).isEmpty()) {
      options.putObject("preconditions").put("uid", KubeJson.uid(object));
    }
    send("DELETE", pathOf(kind, object), options);
  }

  private static String pathOf(Kind kind, JsonNode object) {
    return kind.path(KubeJson.namespace(object)) + "/" + KubeJson.name(object);
  }

  private boolean send(String method, String path, ObjectNode body) {
    try {
      client.raw(path, method, body.toString());
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() == 409) {
        return false;
      }
      throw e;
    }
  }

  /** A one-line description for logs and refusals. */
  public static String explain(RuntimeException failure) {
    if (failure instanceof KubernetesClientException e) {
      return e.getStatus() != null && e.getStatus().getMessage() != null
          ? e.getStatus().getMessage()
          : "the API server did not answer";
    }
    return failure.toString();
  }
}
