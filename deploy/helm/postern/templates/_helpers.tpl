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
annotations: {{ merge (dict "checksum/config" (last . | sha256sum) "kubectl.kubernetes.io/default-container" (eq (first .) "proxy" | ternary "postern" "injector")) ($values.podAnnotations | default dict) | toJson }}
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
image: {{ include "postern.image" . | quote }}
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

{{/* Not empty if extraEnv has POSTERN_LOG. Server-side apply refuses a variable that stands twice. */}}
{{- define "postern.setsLogLevel" -}}
{{ range .extraEnv }}{{ if eq .name "POSTERN_LOG" }}true{{ end }}{{ end }}
{{- end }}

{{/* The audit values, with the defaults that an upgrade with --reuse-values lacks. */}}
{{- define "postern.audit" -}}
{{- $audit := dict "hostPath" "/var/log/postern" "keep" 30 "keepFor" "48h" "maxBytesPerSecondPerClient" "512KiB" -}}
{{- range $key, $value := .Values.audit }}{{ $_ := set $audit $key $value }}{{ end -}}
{{ toYaml $audit }}
{{- end }}

{{/* The Secret of one of the chart's own CAs, from its generation. */}}
{{- define "postern.caSecret" -}}
postern-ca{{ if ne (int .) 1 }}-{{ int . }}{{ end }}
{{- end }}

{{/* For each CA, its certificate's file in the injector: its Secret, its keys' stem, and whether it signs. */}}
{{- define "postern.caSecrets" -}}
{{- $ca := .Values.ca -}}
{{- if $ca.existingSecret -}}
ca.crt: {secret: {{ quote $ca.existingSecret }}, stem: tls, signs: true}
{{- else if $ca.vault -}}
ca.crt: {secret: postern-vault-root, stem: ca}
{{- else -}}
{{- range $place, $generation := $ca.generations | default (list 1) }}
{{- $secret := include "postern.caSecret" $generation }}
{{ trimPrefix "postern-" $secret }}.crt: {secret: {{ $secret }}, stem: ca, signs: {{ eq $place 0 }}}
{{- end -}}
{{- end -}}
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

{{- define "postern.image" -}}
{{ .Values.image | default (printf "postern:%s" .Chart.AppVersion) }}
{{- end }}
