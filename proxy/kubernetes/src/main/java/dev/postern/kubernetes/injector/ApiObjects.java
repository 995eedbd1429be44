package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and writes objects as JSON. Nothing is cached: a Pod may follow its Sandbox at once. */
final class ApiObjects implements ApiReader {
  private final KubernetesClient client;

  ApiObjects(KubernetesClient client) {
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
  boolean write(Kind kind, String namespace, ObjectNode object) {
    try {
      if (object.path("metadata").has("resourceVersion")) {
        client.raw(kind.path(namespace) + "/" + KubeJson.name(object), "PUT", object.toString());
      } else {
        client.raw(kind.path(namespace), "POST", object.toString());
      }
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() == 409) {
        return false;
      }
      throw e;
    }
  }

  /** A one-line description for logs and refusals. */
  static String explain(RuntimeException failure) {
    if (failure instanceof KubernetesClientException e) {
      return e.getStatus() != null && e.getStatus().getMessage() != null
          ? e.getStatus().getMessage()
          : "the API server did not answer";
    }
    return failure.toString();
  }
}
