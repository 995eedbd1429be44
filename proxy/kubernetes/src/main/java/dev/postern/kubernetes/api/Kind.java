package dev.postern.kubernetes.api;

/** The kinds of object that Postern reads or writes. */
public enum Kind {
  NAMESPACE("", "v1", "Namespace", "namespaces"),
  POD("", "v1", "Pod", "pods"),
  SERVICE("", "v1", "Service", "services"),
  CONFIG_MAP("", "v1", "ConfigMap", "configmaps"),
  EVENT("", "v1", "Event", "events"),
  SECRET("", "v1", "Secret", "secrets"),
  NETWORK_POLICY("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies"),
  SANDBOX("agents.x-k8s.io", "v1beta1", "Sandbox", "sandboxes"),
  TEMPLATE("extensions.agents.x-k8s.io", "v1beta1", "SandboxTemplate", "sandboxtemplates"),
  POLICY("postern.dev", "v1alpha1", "EgressPolicy", "egresspolicies"),
  GRANT("postern.dev", "v1alpha1", "EgressGrant", "egressgrants"),
  APPROVAL("postern.dev", "v1alpha1", "EgressApproval", "egressapprovals");

  private final String group;
  private final String version;
  public final String title;
  private final String plural;

  Kind(String group, String version, String title, String plural) {
    this.group = group;
    this.version = version;
    this.title = title;
    this.plural = plural;
  }

  /** Whether it is one of Postern's own, which a cluster need not have. */
  boolean isOwn() {
    return group.equals("postern.dev");
  }

  public String apiVersion() {
    return group.isEmpty() ? version : group + "/" + version;
  }

  /** The path of the collection. An empty namespace stands for the whole cluster. */
  public String path(String namespace) {
    return (group.isEmpty() ? "/api/" : "/apis/")
        + apiVersion()
        + (namespace.isEmpty() ? "" : "/namespaces/" + namespace)
        + "/"
        + plural;
  }
}
