# Postern as Agent Substrate's egress gateway: see docs/guides/substrate.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ate-system
resources: [gateway.yaml]
images:
  - {name: postern, newName: postern, newTag: dev}
configMapGenerator:
  # Its name has a hash, so an edit restarts the Pods.
  - {name: postern-egress-config, files: [postern.yaml]}
  # Policies reload without a restart.
  - {name: postern-egress-policies, files: [agent.yaml], options: {disableNameSuffixHash: true}}
