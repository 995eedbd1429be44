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
  policy: /etc/postern/policies/
  {{- with .Values.basePolicy }}
  basePolicy: {{ . | quote }}
  {{- end }}
  stateDir: /var/lib/postern/state
  {{- if .Values.ca.vault }}
  ca: {vault: {{ toJson .Values.ca.vault }}}
  {{- else }}
  ca: {cert: /etc/postern/ca/ca.crt, key: /etc/postern/ca/ca.key}
  {{- end }}
  audit: {file: "-", signingKey: /etc/postern/audit/audit.key}
  kubernetes:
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
  policy: /etc/postern/policies/
  {{- with .Values.basePolicy }}
  basePolicy: {{ . | quote }}
  {{- end }}
  caCert: /etc/postern/ca/ca.crt
  defaultPolicies: {{ .Values.defaultPolicies | default dict | toJson }}
  proxy:
    service: postern
    namespace: {{ .Release.Namespace | quote }}
    port: 3128
    {{- if include "postern.transparent" . }}
    transparent: {https: 3443, http: 3080, dns: 3053}
    {{- end }}
    podLabels: {{- include "postern.selector" "proxy" | nindent 6 }}
  sidecar:
    namespaces: {{ toJson .Values.sidecar.namespaces }}
    {{- if include "postern.transparent" . }}
    transparent: true
    {{- end }}
    image: {{ .Values.image | quote }}
    resources: {{ .Values.sidecar.resources | default dict | toJson }}
    config: {{- include "postern.sections" (list . $vault) | nindent 6 }}
{{- include "postern.roots" (list . $vault) }}
{{- end }}
