package dev.postern.kubernetes.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.net.Sha256;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.ResourceQuery;

/** The label by which a proxy watches only the grants and approvals of its own node's Pods. */
public final class NodeLabel {
  private static final String KEY = "postern.dev/node";
  private static final int MAX_VALUE_LENGTH = 63;

  private NodeLabel() {}

  static ResourceQuery query(Kind kind, String node) {
    return new ResourceQuery(kind, "", ResourceQuery.Selector.LABEL, KEY + "=" + valueFor(node));
  }

  /** Labels the object for the Pod's node, and has it deleted with the Pod. */
  public static void bind(ObjectNode object, String node, String pod, String podUid) {
    ObjectNode metadata = object.withObjectProperty("metadata");
    metadata.withObjectProperty("labels").put(KEY, valueFor(node));
    metadata
        .putArray("ownerReferences")
        .addObject()
        .put("apiVersion", Kind.POD.apiVersion())
        .put("kind", Kind.POD.title)
        .put("name", pod)
        .put("uid", podUid);
  }

  private static String valueFor(String node) {
    return node.length() <= MAX_VALUE_LENGTH
        ? node
        : Sha256.hex(node.getBytes(UTF_8)).substring(0, MAX_VALUE_LENGTH);
  }
}
