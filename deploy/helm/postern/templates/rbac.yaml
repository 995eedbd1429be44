apiVersion: v1
kind: ServiceAccount
metadata: {{- include "postern.metadata" (list . "postern") | nindent 2 }}
---
{{ include "postern.boundRole" (list . "postern" "postern" "") }}
rules:
  - {apiGroups: [""], resources: [pods, namespaces], verbs: [list, watch]}
  - {apiGroups: [agents.x-k8s.io], resources: [sandboxes], verbs: [list, watch]}
  - {apiGroups: [extensions.agents.x-k8s.io], resources: [sandboxtemplates], verbs: [list, watch]}
  - {apiGroups: [postern.dev], resources: [egresspolicies], verbs: [list, watch]}
  # It can neither make a grant nor answer an approval.
  - {apiGroups: [postern.dev], resources: [egressgrants], verbs: [list, watch, delete]}
  - {apiGroups: [postern.dev], resources: [egressgrants/status], verbs: [update]}
  - {apiGroups: [postern.dev], resources: [egressapprovals], verbs: [list, watch, create, delete]}
---
{{ include "postern.boundRole" (list . "postern" "postern" .Release.Namespace) }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [postern-policies], verbs: [list, watch]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
---
{{ include "postern.boundRole" (list . "postern-injector" "postern-injector" "") }}
# RBAC cannot limit "create" by name; confinement.yaml does.
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [postern-trust]
    verbs: [get, list, watch, update]
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [postern-egress, postern-egress-templates]
    verbs: [get, list, watch, update]
  - {apiGroups: [agents.x-k8s.io], resources: [sandboxes], verbs: [get]}
  - {apiGroups: [extensions.agents.x-k8s.io], resources: [sandboxtemplates], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [postern.dev], resources: [egresspolicies], verbs: [get, list, watch]}
  - {apiGroups: [postern.dev], resources: [egresspolicies/status], verbs: [update]}
---
# The Events of an object with no namespace are kept in this one.
{{ include "postern.boundRole" (list . "postern-injector" "postern-events" "default") }}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
{{ include "postern.boundRole" (list . "postern-injector" "postern-injector" .Release.Namespace) }}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [postern], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [postern-policies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [postern-audit-keys], verbs: [get, update]}
{{- range .Values.sidecar.namespaces }}
---
{{ include "postern.boundRole" (list $ "postern-injector" "postern-sidecars" .) }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [postern-sidecar-ca], verbs: [get, update]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [postern-sidecar, postern-sidecar-trust]
    verbs: [get, list, watch, update]
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [extensions.agents.x-k8s.io], resources: [sandboxtemplates], verbs: [list, watch]}
{{- end }}
