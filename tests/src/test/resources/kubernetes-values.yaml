# The values of the Kubernetes tests' release. Installation fills in each $NAME.
# The chart's own policy "default" stays, and is every namespace's default.
policies:
  coding: |
    version: 1
    namespaces: ["*"]
    delegate: ["*.docs.test"]
    allow:
      - {$ORIGIN, paths: [/own/**], credential: own}
      - {$ORIGIN, paths: [/first-namespace], credential: first}
      - {$ORIGIN, paths: [/leased], credential: leased}
      - {$ORIGIN, paths: [/editable$EDITABLE]}
    credentials:
      own:
        vault: {path: "secret/agents/{namespace}/api", field: token}
        placeholderEnv: API_TOKEN
      first: {vault: {path: secret/agents/first/api, field: token}}
      leased: {vault: {path: $LEASED, field: username}}
  red-team:
    namespaces: [red]
    delegate: ["*.docs.test"]
    allow:
      - {$ORIGIN, paths: [/red/**], credential: own}
    credentials:
      own: {vault: {path: "secret/agents/{namespace}/api", field: token}}
vault:
  address: $VAULT
  # The default path, written out so that the kit can move it with the mounts.
  auth: {role: postern, tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
upstream:
  caBundle: $ROOTS
  dnsServers: ["$DNS"]
sidecar:
  namespaces: [$SIDECARS]
  vault: {auth: {role: postern-sidecar}}
# With this, the release's own namespace can enforce `restricted`.
audit: {hostPath: ""}
webhook:
  url: $WEBHOOK
  timeoutSeconds: 30
