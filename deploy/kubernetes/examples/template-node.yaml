# A template whose sandboxes use their node's proxy. It passes the "restricted" Pod Security level.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: researcher
  # Here, not in podTemplate. With no postern/policy, the namespace's default applies.
  annotations:
    postern/allow: "docs.python.org, *.readthedocs.io"
spec:
  # No networkPolicy: admission writes one that reaches only the proxy.
  podTemplate:
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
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
