package dev.postern.kubernetes.node;

/** Selects this node's Pods, or one object by its name: nothing that grows with the cluster. */
record Query(Kind kind, String namespace, String name) {
  enum Kind {
    PODS,
    NAMESPACE,
    SANDBOX,
    TEMPLATE
  }

  static Query podsOn(String node) {
    return new Query(Kind.PODS, "", node);
  }

  static Query ofNamespace(String name) {
    return new Query(Kind.NAMESPACE, "", name);
  }

  String target() {
    String collection =
        switch (kind) {
          case PODS -> "api/v1/pods";
          case NAMESPACE -> "api/v1/namespaces";
          case SANDBOX -> "apis/agents.x-k8s.io/v1beta1/namespaces/" + namespace + "/sandboxes";
          case TEMPLATE ->
              "apis/extensions.agents.x-k8s.io/v1beta1/namespaces/"
                  + namespace
                  + "/sandboxtemplates";
        };
    String field = kind == Kind.PODS ? "spec.nodeName" : "metadata.name";
    return collection + "?fieldSelector=" + field + "%3D" + name;
  }

  /** Of all but Pods, only the metadata is fetched. */
  String accept(boolean list) {
    return kind == Kind.PODS
        ? "application/json"
        : "application/json;as=PartialObjectMetadata%s;g=meta.k8s.io;v=v1,application/json"
            .formatted(list ? "List" : "");
  }

  @Override
  public String toString() {
    return switch (kind) {
      case PODS -> "the Pods of node " + name;
      case NAMESPACE -> "namespace " + name;
      case SANDBOX -> "Sandbox " + namespace + "/" + name;
      case TEMPLATE -> "SandboxTemplate " + namespace + "/" + name;
    };
  }
}
