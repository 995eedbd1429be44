{{- /* For people. None is bound, or aggregated into a namespace's admin, edit or view. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postern-policy-editor
  labels: {{- include "postern.labels" . | nindent 4 }}
rules:
  - {apiGroups: [postern.dev], resources: [egresspolicies], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postern-approver
  labels: {{- include "postern.labels" . | nindent 4 }}
rules:
  - {apiGroups: [postern.dev], resources: [egressgrants], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [postern.dev], resources: [egressapprovals], verbs: [get, list, watch, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "postern.metadata" (list . "postern-auditor") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [postern-audit-keys], verbs: [get]}
