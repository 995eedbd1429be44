package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;

/** The REST API of a {@link Cluster}, as its administrator. */
public final class KubeApi {
  private static final Map<String, String> GROUPS =
      Map.ofEntries(
          entry("customresourcedefinitions", "/apis/apiextensions.k8s.io/v1"),
          entry("clusterrolebindings", "/apis/rbac.authorization.k8s.io/v1"),
          entry("subjectaccessreviews", "/apis/authorization.k8s.io/v1"),
          entry("daemonsets", "/apis/apps/v1"),
          entry("deployments", "/apis/apps/v1"),
          entry("networkpolicies", "/apis/networking.k8s.io/v1"),
          entry("egresspolicies", "/apis/postern.dev/v1alpha1"),
          entry("egressgrants", "/apis/postern.dev/v1alpha1"),
          entry("egressapprovals", "/apis/postern.dev/v1alpha1"),
          entry("sandboxes", "/apis/agents.x-k8s.io/v1beta1"),
          entry("sandboxtemplates", "/apis/extensions.agents.x-k8s.io/v1beta1"),
          entry("sandboxclaims", "/apis/extensions.agents.x-k8s.io/v1beta1"),
          entry("sandboxwarmpools", "/apis/extensions.agents.x-k8s.io/v1beta1"));

  private final String url;
  private final String token;
  private final HttpClient http;

  /** What the API server said, with the warnings that kubectl would print. */
  public record Answer(int status, String body, String warnings) {
    public boolean succeeded() {
      return status / 100 == 2;
    }

    public JsonNode object() {
      assertThat(succeeded()).as("%d %s", status, body).isTrue();
      return Audit.parse(body);
    }

    /** The message of a refusal; it fails the test if there was none. */
    public String refusal() {
      assertThat(succeeded()).as("admitted: %s", body).isFalse();
      return Audit.parse(body).path("message").asText();
    }
  }

  KubeApi(String url, String token, TestCa ca) {
    this.url = url;
    this.token = token;
    http =
        HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).sslContext(ca.trust()).build();
  }

  /** The path of such as {@code pods}, {@code pods/a/status} or {@code pods?dryRun=All}. */
  public static String path(String namespace, String resource) {
    String group = GROUPS.getOrDefault(resource.split("[/?]", 2)[0], "/api/v1");
    return group + (namespace.isEmpty() ? "" : "/namespaces/" + namespace) + "/" + resource;
  }

  /** The body is YAML, or a JSON tree. An empty namespace is for what has none. */
  public Answer create(String namespace, String resource, Object body) {
    String type = body instanceof JsonNode ? "application/json" : "application/yaml";
    return call("POST", path(namespace, resource), type, body.toString());
  }

  /** A JSON merge patch, which may use single quotes. */
  public Answer patch(String namespace, String resource, String json) {
    return call(
        "PATCH",
        path(namespace, resource),
        "application/merge-patch+json",
        json.replace('\'', '"'));
  }

  public Answer get(String namespace, String resource) {
    return call("GET", path(namespace, resource), "application/json", "");
  }

  /** Waits for an object that something else creates. */
  public JsonNode await(String namespace, String resource) {
    return eventually()
        .alias(namespace + "/" + resource)
        .until(() -> get(namespace, resource), Answer::succeeded)
        .object();
  }

  /** At once, as when the kubelet has seen the containers end. */
  public void delete(String namespace, String resource) {
    call("DELETE", path(namespace, resource), "application/json", "{\"gracePeriodSeconds\":0}")
        .object();
  }

  public Answer call(String method, String path, String type, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url + path))
            .header("Authorization", "Bearer " + token)
            .header("Content-Type", type)
            .timeout(Steps.PATIENCE)
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    HttpResponse<String> answer =
        unchecked(() -> http.send(request, HttpResponse.BodyHandlers.ofString()));
    return new Answer(
        answer.statusCode(),
        answer.body(),
        String.join("\n", answer.headers().allValues("Warning")));
  }
}
