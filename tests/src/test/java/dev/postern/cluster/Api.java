package dev.postern.cluster;

import static dev.postern.kit.Steps.unchecked;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.KubeApi;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;

/** The API server, as its administrator, through {@code kubectl proxy}. */
final class Api {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Api() {}

  static List<JsonNode> list(String resource) {
    return Audit.parse(call("GET", "", resource, "").body()).path("items").valueStream().toList();
  }

  static KubeApi.Answer create(String namespace, String resource, Object yaml) {
    return call("POST", namespace, resource, yaml.toString());
  }

  /** A merge patch, which may use single quotes. */
  static KubeApi.Answer patch(JsonNode object, String resource, String json) {
    return call("PATCH", namespace(object), resource + "/" + name(object), json.replace('\'', '"'));
  }

  static String name(JsonNode object) {
    return object.at("/metadata/name").asText();
  }

  static String namespace(JsonNode object) {
    return object.at("/metadata/namespace").asText();
  }

  private static KubeApi.Answer call(
      String method, String namespace, String resource, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create("http://127.0.0.1:8001" + KubeApi.path(namespace, resource)))
            .header(
                "Content-Type",
                method.equals("PATCH") ? "application/merge-patch+json" : "application/yaml")
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    HttpResponse<String> answer =
        unchecked(() -> HTTP.send(request, HttpResponse.BodyHandlers.ofString()));
    return new KubeApi.Answer(answer.statusCode(), answer.body(), "");
  }
}
