package dev.postern.kubernetes.api;

/** Selects objects of one kind. An empty namespace stands for the whole cluster. */
public record ResourceQuery(Kind kind, String namespace, Selector selector, String value) {
  /** What an object's {@code value} is compared with. */
  public enum Selector {
    NAME,
    NODE,
    LABEL,
    ALL
  }

  public static ResourceQuery named(Kind kind, String namespace, String name) {
    return new ResourceQuery(kind, namespace, Selector.NAME, name);
  }

  /** The path and query, relative to the API server's URL. */
  String target() {
    String query =
        switch (selector) {
          case NAME -> "fieldSelector=metadata.name%3D";
          case NODE -> "fieldSelector=spec.nodeName%3D";
          case LABEL, ALL -> "labelSelector=";
        };
    return kind.path(namespace).substring(1) + "?" + query + value.replace("=", "%3D");
  }

  /** Of the kinds that identity looks up by name, only the metadata is needed. */
  String accept(boolean list, boolean needsItems) {
    return needsItems && (kind == Kind.POD || kind == Kind.CONFIG_MAP || kind.isOwn())
        ? "application/json"
        : "application/json;as=PartialObjectMetadata%s;g=meta.k8s.io;v=v1,application/json"
            .formatted(list ? "List" : "");
  }

  @Override
  public String toString() {
    String name = namespace.isEmpty() ? value : namespace + "/" + value;
    return switch (selector) {
      case NAME -> (kind == Kind.NAMESPACE ? "namespace" : kind.title) + " " + name;
      case NODE -> "the Pods of node " + value;
      case LABEL -> "each " + kind.title + " labelled " + value;
      case ALL -> "each " + kind.title + (namespace.isEmpty() ? "" : " in " + namespace);
    };
  }
}
