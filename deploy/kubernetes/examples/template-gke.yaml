# template-node.yaml, with what GKE Agent Sandbox's admission requires: gVisor, its nodes, and limits.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: researcher
  annotations:
    postern/allow: "docs.python.org, *.readthedocs.io"
spec:
  podTemplate:
    spec:
      runtimeClassName: gvisor
      nodeSelector: {sandbox.gke.io/runtime: gvisor}
      tolerations: [{key: sandbox.gke.io/runtime, value: gvisor, effect: NoSchedule}]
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
