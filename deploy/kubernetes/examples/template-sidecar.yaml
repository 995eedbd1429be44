# A template whose sandboxes each get a proxy of their own. Its namespace must be in the chart's
# sidecar.namespaces, and must admit an init container with NET_ADMIN.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: researcher-sidecar
  annotations:
    postern/topology: sidecar
    postern/allow: "docs.python.org, *.readthedocs.io"
spec:
  # No networkPolicy: admission writes a wide one, since the sidecar dials DNS, Vault and origins
  # itself. You may write a narrower one. Firewall rules in the Pod keep all of it from the agent.
  podTemplate:
    spec:
      # Admission refuses a token in the agent's container.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        # Required, and any but 7471, which the firewall lets out.
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: buildpack-deps:bookworm-curl
          command: [sleep, infinity]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
