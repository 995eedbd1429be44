{{/* Names are fixed: the namespace label is cluster-wide, so a cluster has one release. */}}

{{/* Takes the component. Sandboxes' NetworkPolicies select the proxy by these labels. */}}
{{- define "postern.selector" -}}
app.kubernetes.io/name: postern
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "postern.labels" -}}
app.kubernetes.io/name: postern
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The body of `metadata`, from (list $ NAME). */}}
{{- define "postern.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "postern.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Not empty in transparent mode. An upgrade that reuses older values has no such section. */}}
{{- define "postern.transparent" -}}
{{ if (.Values.transparent).enabled }}true{{ end }}
{{- end }}

{{/* What both workloads' Pods share. */}}
{{- define "postern.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 7471
  runAsGroup: 7471
  fsGroup: 7471
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
priorityClassName: {{ .Values.priorityClassName | default "postern" | quote }}
{{- end }}

{{/* A Pod's metadata, from (list COMPONENT ITS_VALUES ITS_CONFIG). The chart's own keys win. */}}
{{- define "postern.podMetadata" -}}
{{- $values := index . 1 -}}
labels: {{ merge (include "postern.selector" (first .) | fromYaml) ($values.podLabels | default dict) | toJson }}
annotations: {{ merge (dict "checksum/config" (last . | sha256sum)) ($values.podAnnotations | default dict) | toJson }}
{{- end }}

{{/* Where a workload's Pods may run, from its values. */}}
{{- define "postern.placement" -}}
nodeSelector: {{ toJson .nodeSelector }}
tolerations: {{ toJson .tolerations }}
{{- with .affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- end }}

{{/* What both workloads' containers share. */}}
{{- define "postern.container" -}}
image: {{ .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
startupProbe:
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 1
  failureThreshold: 120
readinessProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 5
  timeoutSeconds: 3
livenessProbe:
  httpGet: {path: /healthz, port: admin}
  timeoutSeconds: 5
lifecycle:
  # New connections arrive until kube-proxy has seen the Pod go.
  preStop: {exec: {command: [sleep, "5"]}}
{{- end }}

{{/* The CA's volume, from (list $ WITH_KEY). */}}
{{- define "postern.caVolume" -}}
{{- $ca := (first .).Values.ca -}}
{{- $stem := $ca.existingSecret | empty | ternary "ca" "tls" -}}
name: ca
secret:
  secretName: {{ $ca.existingSecret | default (empty $ca.vault | ternary "postern-ca" "postern-vault-root") | quote }}
  defaultMode: 0440
  items:
    - {key: {{ $stem }}.crt, path: ca.crt}
    {{- if last . }}
    - {key: {{ $stem }}.key, path: ca.key}
    {{- end }}
{{- end }}

{{- define "postern.webhookSecret" -}}
{{ .Values.webhook.certManager | ternary "postern-injector-cert" "postern-injector-tls" }}
{{- end }}

{{/* A role's binding and then its head, from (list $ ACCOUNT NAME NAMESPACE). "" is the cluster. */}}
{{- define "postern.boundRole" -}}
{{- $kind := empty (last .) | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" (index . 2) "labels" (include "postern.labels" (first .) | fromYaml) -}}
{{- with last . }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 2 }}}
subjects:
  - {kind: ServiceAccount, name: {{ index . 1 }}, namespace: {{ (first .).Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
{{- end }}
