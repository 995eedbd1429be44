package dev.postern.kubernetes.injector;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import java.io.IOException;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns an AdmissionReview into its answer. Whatever cannot be decided is refused. */
final class Admission {
  private static final Logger LOG = LoggerFactory.getLogger(Admission.class);

  private interface Decision {
    void decide(AdmissionRequest review) throws Refused;
  }

  private final Map<String, Decision> routes;
  private final InjectorMetrics metrics;

  Admission(
      PodAdmission pods,
      TemplateAdmission templates,
      PolicyAdmission policies,
      ConsentAdmission consent,
      InjectorMetrics metrics) {
    this.metrics = metrics;
    routes =
        Map.of(
            "/pods", pods::mutate,
            "/pods/validate", pods::validate,
            "/templates", templates::mutate,
            "/templates/validate", templates::validate,
            "/claims", ImmutableFields::ofClaim,
            "/sandboxes", ImmutableFields::ofSandbox,
            "/policies", policies::ofObject,
            "/chart-policies", policies::ofChart,
            "/grants", consent::ofGrant,
            "/approvals", ConsentAdmission::ofApproval);
  }

  boolean serves(String route) {
    return routes.containsKey(route);
  }

  /** Blocks. Throws if the body is no AdmissionReview, and so cannot be answered with one. */
  ObjectNode answer(String route, byte[] body) throws Refused {
    JsonNode request = request(body);
    ObjectNode answer =
        KubeJson.JSON
            .createObjectNode()
            .put("apiVersion", "admission.k8s.io/v1")
            .put("kind", "AdmissionReview");
    ObjectNode response =
        answer.putObject("response").put("uid", request.path("uid").asText()).put("allowed", false);
    try {
      if (!request.path("operation").asText().equals("DELETE")) {
        decide(route, request, response);
      }
      response.put("allowed", true);
      metrics.admission(route, "allowed");
    } catch (Refused e) {
      response.putObject("status").put("code", 403).put("message", e.detail());
      metrics.admission(route, "refused");
    } catch (RuntimeException e) {
      String why = ApiObjects.explain(e);
      LOG.warn("Could not decide on {}: {}", route, why);
      response
          .putObject("status")
          .put("code", 500)
          .put("message", "Postern could not check this, so it is refused: " + why);
      metrics.admission(route, "error");
    }
    return answer;
  }

  private static JsonNode request(byte[] body) throws Refused {
    try {
      JsonNode request = KubeJson.JSON.readTree(body).path("request");
      if (request.path("uid").isTextual()) {
        return request;
      }
    } catch (IOException e) {
      throw AdmissionRequest.refusal("the body is not JSON");
    }
    throw AdmissionRequest.refusal("the body is not an AdmissionReview with a request.uid");
  }

  private void decide(String route, JsonNode request, ObjectNode response) throws Refused {
    String namespace = request.path("namespace").asText();
    if (!(request.path("object") instanceof ObjectNode object)
        || !(Names.isName(namespace) || route.equals("/policies"))) {
      throw AdmissionRequest.refusal("The review has no object or no namespace.");
    }
    AdmissionRequest review =
        new AdmissionRequest(
            namespace,
            object.deepCopy(),
            request.path("oldObject") instanceof ObjectNode old ? old : null,
            request.path("dryRun").asBoolean(),
            request.at("/userInfo/username").asText(),
            new LinkedHashSet<>());
    requireNonNull(routes.get(route)).decide(review);
    ArrayNode patch = response.arrayNode();
    diff("", object, review.object(), patch);
    if (!patch.isEmpty()) {
      response
          .put("patchType", "JSONPatch")
          .put("patch", Base64.getEncoder().encodeToString(patch.toString().getBytes(UTF_8)));
    }
    review.warnings().forEach(warning -> response.withArrayProperty("warnings").add(warning));
  }

  /** JSON Patch's "add" also replaces. Lists are replaced whole. */
  private static void diff(String path, JsonNode before, JsonNode after, ArrayNode patch) {
    if (before.isObject() && after.isObject()) {
      for (Map.Entry<String, JsonNode> field : after.properties()) {
        diff(child(path, field.getKey()), before.path(field.getKey()), field.getValue(), patch);
      }
      for (Map.Entry<String, JsonNode> field : before.properties()) {
        if (!after.has(field.getKey())) {
          patch.addObject().put("op", "remove").put("path", child(path, field.getKey()));
        }
      }
    } else if (!before.equals(after)) {
      patch.addObject().put("op", "add").put("path", path).set("value", after);
    }
  }

  private static String child(String path, String key) {
    return path + "/" + key.replace("~", "~0").replace("/", "~1");
  }
}
