{{- /*
These are templates, since Helm never upgrades what is in crds/. An uninstall leaves them: deleting
one would delete its objects.
*/ -}}
{{- define "postern.crd" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ last . }}.postern.dev
  labels: {{- include "postern.labels" (first .) | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}

{{ include "postern.crd" (list . "egresspolicies") }}
spec:
  group: postern.dev
  scope: Cluster
  names: {kind: EgressPolicy, plural: egresspolicies, singular: egresspolicy, categories: [postern]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: ".status.conditions[0].status"}
        - {name: Revision, type: integer, jsonPath: .status.revision}
        - {name: Reason, type: string, jsonPath: ".status.conditions[0].reason"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: What the sandboxes that name this policy may reach.
          required: [spec]
          properties:
            metadata:
              type: object
              properties: {name: {type: string, maxLength: 200}}
            spec:
              type: object
              description: The keys of a policy file. Postern's loader checks them at admission.
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                revision: {type: integer, description: The metadata.generation that is in force.}
                hash: {type: string, description: The policy_hash of that revision's audit records.}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
{{ include "postern.crd" (list . "egressgrants") }}
spec:
  group: postern.dev
  scope: Namespaced
  names: {kind: EgressGrant, plural: egressgrants, singular: egressgrant, categories: [postern]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Pod, type: string, jsonPath: .spec.pod}
        - {name: Host, type: string, jsonPath: .spec.host}
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: Uses, type: integer, jsonPath: .status.usesLeft}
        - {name: By, type: string, jsonPath: .spec.by}
      schema:
        openAPIV3Schema:
          type: object
          description: Lets one Pod make, for a while, some requests that no rule of its policy allows.
          required: [spec]
          properties:
            spec:
              type: object
              required: [pod, host, methods, paths]
              properties:
                pod: {type: string, description: A running Pod of this namespace.}
                host: {type: string, description: "One host, with its port unless that is 443."}
                methods: {type: array, items: {type: string}, description: '["*"] is all.'}
                paths: {type: array, items: {type: string, maxLength: 4096}, description: Patterns as in a policy.}
                for: {type: string, default: 1h, description: "How long: 10m, 2h, up to 30d."}
                uses: {type: integer, format: int32, minimum: 1, description: How many requests.}
                request: {type: string, maxLength: 64, description: The id of the denial that led to it.}
                podUID: {type: string, description: Admission fills it in.}
                expires: {type: string, format: date-time, description: Admission sets it.}
                by: {type: string, description: Admission sets it.}
            status:
              type: object
              properties:
                usesLeft: {type: integer, minimum: 0}
                holder: {type: string, description: The proxy that has taken the uses.}
---
{{ include "postern.crd" (list . "egressapprovals") }}
spec:
  group: postern.dev
  scope: Namespaced
  names: {kind: EgressApproval, plural: egressapprovals, singular: egressapproval, categories: [postern]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Client, type: string, jsonPath: .spec.request.client}
        - {name: Method, type: string, jsonPath: .spec.request.method}
        - {name: URL, type: string, jsonPath: .spec.request.url}
        - {name: Decision, type: string, jsonPath: .spec.decision}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A request that waits for a person. Its proxy makes the object, and deletes it once answered.
          required: [spec]
          properties:
            spec:
              type: object
              required: [request]
              properties:
                request:
                  type: object
                  description: What would be sent. The sandbox chose most of this text.
                  x-kubernetes-preserve-unknown-fields: true
                heldUntil: {type: string, format: date-time, description: "After this, a yes is for the next try."}
                decision: {type: string, enum: [Approved, Rejected]}
                reason: {type: string, maxLength: 500, description: What the agent is told of a no.}
                by: {type: string, description: Admission sets it.}
