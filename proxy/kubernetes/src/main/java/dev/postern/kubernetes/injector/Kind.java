package dev.postern.kubernetes.injector;

/** The kinds of object that the injector reads or writes. */
enum Kind {
  NAMESPACE("", "v1", "Namespace", "namespaces"),
  POD("", "v1", "Pod", "pods"),
  SERVICE("", "v1", "Service", "services"),
  CONFIG_MAP("", "v1", "ConfigMap", "configmaps"),
  SECRET("", "v1", "Secret", "secrets"),
  NETWORK_POLICY("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies"),
  SANDBOX("agents.x-k8s.io", "v1beta1", "Sandbox", "sandboxes"),
  TEMPLATE("extensions.agents.x-k8s.io", "v1beta1", "SandboxTemplate", "sandboxtemplates");

  final String group;
  final String version;
  final String title;
  final String plural;

  Kind(String group, String version, String title, String plural) {
    this.group = group;
    this.version = version;
    this.title = title;
    this.plural = plural;
  }

  String apiVersion() {
    return group.isEmpty() ? version : group + "/" + version;
  }

  /** Of the collection; an empty namespace stands for the whole cluster. */
  String path(String namespace) {
    return (group.isEmpty() ? "/api/" : "/apis/")
        + apiVersion()
        + (namespace.isEmpty() ? "" : "/namespaces/" + namespace)
        + "/"
        + plural;
  }
}
