{{- /* Each key is made once: an upgrade finds it in the cluster, and an uninstall leaves it. */ -}}
{{- if .Values.ca.vault }}
apiVersion: v1
kind: Secret
metadata: {{- include "postern.metadata" (list . "postern-vault-root") | nindent 2 }}
data:
  ca.crt: {{ b64enc .Values.ca.rootCert }}
{{- else if not .Values.ca.existingSecret }}
{{- range $place, $generation := .Values.ca.generations | default (list 1) }}
{{- $name := include "postern.caSecret" $generation }}
{{- $data := (lookup "v1" "Secret" $.Release.Namespace $name).data }}
{{- if not $data }}
{{- if and (eq $place 0) (gt (len ($.Values.ca.generations | default list)) 1) (lookup "apps/v1" "DaemonSet" $.Release.Namespace "postern") }}
{{- fail (printf "no sandbox trusts the CA of generation %d yet, so it cannot sign (put it last in ca.generations first)" (int $generation)) }}
{{- end }}
{{- $ca := genPrivateKey "ecdsa" | genCAWithKey (print "Postern CA " (randAlphaNum 8)) 3650 }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "postern.metadata" (list $ $name) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
{{- if not .Values.audit.existingSecret }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace "postern-audit-key").data }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "postern.metadata" (list . "postern-audit-key") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data: {{- $data | default (dict "audit.key" (genPrivateKey "ed25519" | b64enc)) | toYaml | nindent 2 }}
{{- end }}
