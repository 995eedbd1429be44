# docs/reference/kubernetes-chart.md describes each value.

# The proxy, the injector and the sidecars all run it. Empty means postern:VERSION, with the chart's version.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Name to policy, as text or as a map. Helm merges your values over these, so `default` stays
# until you replace it or set it to null. It is text so that yours inherits none of its keys.
policies:
  default: |
    version: 1
    namespaces: ["*"]
    delegate: ["*"]

# The EgressPolicy objects that basePolicy, defaultPolicies or those policies' `extends` name.
policyObjects: []

# The name of a policy whose deny rules then hold for every Pod.
basePolicy: ""

# Namespace to the policy of its ordinary Pods, and of templates that name none.
defaultPolicies:
  "*": default

# Sections of the proxy's configuration. In vault and upstream, caBundle takes roots in PEM.
vault: {}
upstream: {}
limits: {}

# For tools that ignore HTTPS_PROXY: names resolve to the proxy, which then takes ports 443 and 80.
transparent:
  enabled: false

# The interception CA. With none of these, the chart makes one and keeps it across upgrades.
ca:
  # A kubernetes.io/tls Secret in the release's namespace.
  existingSecret: ""
  # Or an intermediate from Vault for each node, such as {mount: pki}, with the root in PEM.
  vault: {}
  rootCert: ""
  # The CAs that the chart and the injector make. The first signs, and sandboxes trust them all.
  # To rotate, go from [1] through [1, 2] and [2, 1] to [2].
  generations: [1]
  # More roots for sandboxes to trust, in PEM, while you rotate a CA of your own.
  alsoTrust: ""

audit:
  # A Secret whose audit.key is an Ed25519 private key in PEM. Without it, the chart makes one.
  existingSecret: ""
  # A folder of its own on each node. With "", the records end with their proxy's Pod.
  hostPath: /var/log/postern
  # How many full files, of 100 MiB, each of a node's two logs keeps. 0 keeps all.
  keep: 30
  # No younger file is deleted. Instead, sandboxes that write much are refused.
  keepFor: 48h
  maxBytesPerSecondPerClient: 512KiB
  otlp:
    # Such as https://collector.example:4318.
    endpoint: ""
    # A Secret whose key `authorization` is the value of that header.
    authorizationSecret: ""

# An init container holds each Pod back until its node's proxy is ready and knows it.
waitForProxy: true

# The node proxy's Pods.
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}
javaOptions: -Xms48m -Xmx192m -XX:MaxDirectMemorySize=192m
nodeSelector: {kubernetes.io/os: linux}
# A sandbox on a node with no proxy has no egress, and sandbox nodes are often tainted.
tolerations: [{operator: Exists}]
affinity: {}
podAnnotations: {}
podLabels: {}
extraEnv: []
# For the injector too. Without one, the chart makes a class that outranks all but the system's Pods.
priorityClassName: ""
podWait: 5s
staleAfter: 5m
# A proxy that is replaced lets its streams run on for this long, less 15 s.
terminationGracePeriodSeconds: 615

service:
  # Sandboxes are given this address when they start. An uninstall leaves the Service, for their sake.
  clusterIP: ""
  annotations: {}

injector:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 384Mi}
  javaOptions: -Xms48m -Xmx160m
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  extraEnv: []

sidecar:
  # Only these may use the sidecar topology. They must exist, since each gets a Role.
  namespaces: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 256Mi}
  # Such as {auth: {role: postern-sidecar}}. Other keys default to those of `vault`.
  vault: {}
  # Where sidecars export their records, which otherwise end with the Pod. They send no header.
  otlp: {endpoint: ""}

webhook:
  # Have cert-manager issue the webhook's certificate.
  certManager: false
  # The base URL of an injector that runs outside the cluster.
  url: ""
  timeoutSeconds: 10

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The alerts of files/alerts.yaml, for the Prometheus Operator.
prometheusRule:
  enabled: false
  labels: {}

# files/dashboard.json, in a ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
