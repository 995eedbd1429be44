{{/*
The vault, upstream and limits sections of a proxy's configuration, from (list $ VAULT).
A caBundle becomes the file that "postern.roots" puts beside the configuration.
*/}}
{{- define "postern.sections" -}}
{{- $values := (first .).Values -}}
{{- $vault := deepCopy (last .) -}}
{{- $upstream := deepCopy $values.upstream -}}
{{- $sections := dict -}}
{{- if $vault -}}
  {{- $_ := set $vault "auth" (merge (dict "method" "kubernetes") ($vault.auth | default dict)) -}}
  {{- if $vault.caBundle -}}
    {{- $_ := set $vault "caFile" "/etc/postern/config/vault-ca.crt" -}}
  {{- end -}}
  {{- $_ := set $sections "vault" (omit $vault "caBundle") -}}
{{- end -}}
{{- if $upstream.caBundle -}}
  {{- $files := append ($upstream.caFiles | default list) "/etc/postern/config/upstream-ca.crt" -}}
  {{- $_ := set $upstream "caFiles" $files -}}
{{- end -}}
{{- with omit $upstream "caBundle" }}{{ $_ := set $sections "upstream" . }}{{ end -}}
{{- with $values.limits }}{{ $_ := set $sections "limits" . }}{{ end -}}
{{ toYaml $sections }}
{{- end }}

{{/* The ConfigMap entries for those bundles, from the same list. */}}
{{- define "postern.roots" -}}
{{- with (last .).caBundle }}
vault-ca.crt: {{ quote . }}
{{- end }}
{{- with (first .).Values.upstream.caBundle }}
upstream-ca.crt: {{ quote . }}
{{- end }}
{{- end }}

{{/* The data of postern-config. */}}
{{- define "postern.proxyConfig" -}}
{{- $sections := include "postern.sections" (list . .Values.vault) | fromYaml -}}
{{- $drain := printf "%ds" (max 1 (sub .Values.terminationGracePeriodSeconds 15)) -}}
{{- $_ := set $sections "limits" (merge ($sections.limits | default dict) (dict "drainTimeout" $drain)) -}}
{{- $audit := include "postern.audit" . | fromYaml -}}
postern.yaml: |
  version: 1
  listen: 0.0.0.0:3128
  admin: 0.0.0.0:9901
  {{- if include "postern.transparent" . }}
  transparent:
    https: 0.0.0.0:3443
    http: 0.0.0.0:3080
    dns: 0.0.0.0:3053
  {{- end }}
  {{- with .Values.basePolicy }}
  basePolicy: {{ . | quote }}
  {{- end }}
  stateDir: /var/lib/postern/state
  {{- if .Values.ca.vault }}
  ca: {vault: {{ toJson .Values.ca.vault }}}
  {{- else }}
  ca: {cert: /etc/postern/ca/ca.crt, key: /etc/postern/ca/ca.key}
  {{- end }}
  audit:
    folder: /var/log/postern
    stdout: true
    signingKey: /etc/postern/audit/audit.key
    keep: {{ $audit.keep }}
    keepFor: {{ $audit.keepFor }}
    maxBytesPerSecondPerClient: {{ $audit.maxBytesPerSecondPerClient }}
    {{- with ($audit.otlp).endpoint }}
    otlp:
      endpoint: {{ quote . }}
      {{- if $audit.otlp.authorizationSecret }}
      authorizationFile: /etc/postern/otlp/authorization
      {{- end }}
    {{- end }}
  kubernetes:
    policyConfigMap: {{ .Release.Namespace }}/postern-policies
    review: 127.0.0.1:9902
    defaultPolicies: {{ .Values.defaultPolicies | default dict | toJson }}
    podWait: {{ .Values.podWait }}
    staleAfter: {{ .Values.staleAfter }}
  {{- with $sections }}{{ toYaml . | nindent 2 }}{{ end }}
{{- include "postern.roots" (list . .Values.vault) }}
{{- end }}

{{/* The data of postern-injector-config. */}}
{{- define "postern.injectorConfig" -}}
{{- $vault := dict -}}
{{- with .Values.sidecar.vault -}}
  {{- $vault = mergeOverwrite (deepCopy $.Values.vault) (deepCopy .) -}}
{{- end -}}
injector.yaml: |
  version: 1
  listen: 0.0.0.0:8443
  admin: 0.0.0.0:9901
  tls: {cert: /etc/postern/tls/tls.crt, key: /etc/postern/tls/tls.key}
  policyConfigMap: {{ .Release.Namespace }}/postern-policies
  {{- with .Values.basePolicy }}
  basePolicy: {{ . | quote }}
  {{- end }}
  caCert:
    {{- range include "postern.caSecrets" . | fromYaml | keys | sortAlpha }}
    - /etc/postern/ca/{{ . }}
    {{- end }}
    {{- if .Values.ca.alsoTrust }}
    - /etc/postern/config/also-trusted.crt
    {{- end }}
  defaultPolicies: {{ .Values.defaultPolicies | default dict | toJson }}
  proxy:
    service: postern
    namespace: {{ .Release.Namespace | quote }}
    port: 3128
    {{- if ne (toString .Values.waitForProxy) "false" }}
    waitImage: {{ include "postern.image" . | quote }}
    {{- end }}
    {{- if include "postern.transparent" . }}
    transparent: {https: 3443, http: 3080, dns: 3053}
    {{- end }}
    podLabels: {{- include "postern.selector" "proxy" | nindent 6 }}
  sidecar:
    namespaces: {{ toJson .Values.sidecar.namespaces }}
    {{- if include "postern.transparent" . }}
    transparent: true
    {{- end }}
    image: {{ include "postern.image" . | quote }}
    resources: {{ .Values.sidecar.resources | default dict | toJson }}
    caGenerations: {{ .Values.ca.generations | default (list 1) | toJson }}
    auditKeys: postern-audit-keys
    {{- $config := include "postern.sections" (list . $vault) | fromYaml }}
    {{- with (.Values.sidecar.otlp).endpoint }}
    {{- $_ := set $config "audit" (dict "otlp" (dict "endpoint" .)) }}
    {{- end }}
    config: {{- toYaml $config | nindent 6 }}
{{- with .Values.ca.alsoTrust }}
also-trusted.crt: {{ quote . }}
{{- end }}
{{- include "postern.roots" (list . $vault) }}
{{- end }}

{{/* The data of postern-policies. */}}
{{- define "postern.policies" -}}
{{- range $name, $policy := .Values.policies }}
{{- if kindIs "map" $policy }}
{{- $policy = merge (deepCopy $policy) (dict "version" 1) | toYaml }}
{{- end }}
{{ $name }}.yaml: |{{ trim $policy | nindent 2 }}
{{- end }}
{{- end }}
