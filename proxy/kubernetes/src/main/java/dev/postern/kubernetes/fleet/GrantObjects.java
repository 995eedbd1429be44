package dev.postern.kubernetes.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.GrantDraft;
import dev.postern.control.live.GrantEntry;
import dev.postern.kubernetes.api.KubeJson;
import java.util.List;

/** Turns an EgressGrant into the control API's grant, and back. */
public final class GrantObjects {
  private static final List<String> ALL_METHODS = List.of("*");

  private GrantObjects() {}

  /** What the spec's author asks for. */
  public static GrantDraft draftIn(JsonNode spec) throws ControlException {
    return new GrantDraft(
        spec.path("request").asText(),
        GrantDraft.duration(spec.path("for").asText("1h")),
        spec.has("uses") ? spec.path("uses").asInt() : null,
        texts(spec.path("methods")),
        texts(spec.path("paths")));
  }

  /** Writes the entry into the spec, in the form in which proxies read it. */
  public static void fill(ObjectNode spec, GrantEntry entry) {
    spec.put("pod", entry.client().substring(entry.client().indexOf('/') + 1))
        .put("podUID", entry.clientId())
        .put("host", entry.host())
        .put("expires", entry.expires().toString())
        .put("by", entry.by());
    (entry.methods().isEmpty() ? ALL_METHODS : entry.methods())
        .forEach(spec.putArray("methods")::add);
    entry.paths().forEach(spec.putArray("paths")::add);
    if (entry.uses() != null) {
      spec.put("uses", entry.uses());
    }
    if (!entry.request().isEmpty()) {
      spec.put("request", entry.request());
    }
  }

  /** An object that admission never saw has no end, and so reads as expired. */
  static GrantEntry entryOf(JsonNode object) {
    JsonNode spec = object.path("spec");
    List<String> methods = texts(spec.path("methods"));
    return new GrantEntry(
        KubeJson.namespace(object) + ":" + KubeJson.name(object),
        KubeJson.namespace(object) + "/" + spec.path("pod").asText(),
        spec.path("podUID").asText(),
        spec.path("host").asText(),
        methods.equals(ALL_METHODS) ? List.of() : methods,
        texts(spec.path("paths")),
        KubeJson.time(spec.path("expires")),
        spec.has("uses") ? object.at("/status/usesLeft").asInt(spec.path("uses").asInt()) : null,
        spec.path("by").asText(),
        spec.path("request").asText());
  }

  private static List<String> texts(JsonNode list) {
    return list.valueStream().map(JsonNode::asText).toList();
  }
}
