{{- /* The namespaces whose Pods and templates are Postern's concern. */ -}}
{{- define "postern.labelledNamespaces" -}}
namespaceSelector:
  matchLabels: {postern/inject: enabled}
  # Even if labelled: the injector's own Pods, and the cluster's, must start without it.
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: [{{ quote .Release.Namespace }}, kube-system]
{{- end }}

{{- /* One webhook but for its rules, from (list $ CA_BUNDLE NAME PATH). */ -}}
{{- define "postern.webhook" -}}
{{- $root := first . -}}
name: {{ index . 2 }}.injector.postern.dev
admissionReviewVersions: [v1]
{{- /* An injector that is down must not stop the upgrade that mends it. */}}
failurePolicy: {{ eq (index . 2) "chart-policies" | ternary "Ignore" "Fail" }}
# The API server converts a write in any other version to the one named in the rules.
matchPolicy: Equivalent
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
{{- if has (index . 2) (list "pods" "templates" "claims" "sandboxes") }}
{{ include "postern.labelledNamespaces" $root }}
{{- end }}
# An update of finalizers alone must pass while the injector is down. Being deleted is not enough to
# be skipped: a terminating Pod still runs, and a new label would move it to another NetworkPolicy.
matchConditions:
  - name: changes-more-than-finalizers
    expression: >-
      request.operation != 'UPDATE'
      || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
clientConfig:
  {{- with $root.Values.webhook.url }}
  url: {{ print (trimSuffix "/" .) (last $) | quote }}
  {{- else }}
  service: {name: postern-injector, namespace: {{ quote $root.Release.Namespace }}, path: {{ last $ }}}
  {{- end }}
  {{- with index . 1 }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}

{{- define "postern.webhookMetadata" -}}
name: postern
labels: {{- include "postern.labels" . | nindent 2 }}
{{- if .Values.webhook.certManager }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/postern-injector
{{- end }}
{{- end }}

{{- $names := list (printf "postern-injector.%s.svc" .Release.Namespace) }}
{{- $addresses := list }}
{{- with .Values.webhook.url }}
  {{- $host := (urlParse .).hostname }}
  {{- if regexMatch "^[0-9.]+$|:" $host }}
    {{- $addresses = list $host }}
  {{- else }}
    {{- $names = append $names $host }}
  {{- end }}
{{- end }}
{{- $bundle := "" }}
{{- if .Values.webhook.certManager }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "postern.metadata" (list . "postern-injector-ca") | nindent 2 }}
spec:
  # A long-lived CA, so that renewing the serving certificate leaves the caBundle as it is.
  isCA: true
  commonName: Postern webhook CA
  duration: 87600h
  secretName: postern-injector-ca
  issuerRef: {name: postern-injector}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "postern.metadata" (list . "postern-injector-ca") | nindent 2 }}
spec: {ca: {secretName: postern-injector-ca}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
spec:
  dnsNames: {{ toJson $names }}
  ipAddresses: {{ toJson $addresses }}
  secretName: {{ include "postern.webhookSecret" . }}
  issuerRef: {name: postern-injector-ca}
{{- else }}
{{- $hosts := concat $names $addresses | join "," }}
{{- $secret := lookup "v1" "Secret" .Release.Namespace (include "postern.webhookSecret" .) }}
{{- $data := $secret.data }}
{{- if ne $hosts (dig "metadata" "annotations" "postern/hosts" "" $secret) }}
  {{- $ca := genPrivateKey "ecdsa" | genCAWithKey "Postern webhook CA" 3650 }}
  {{- $own := genPrivateKey "ecdsa" | genSignedCertWithKey "postern-injector" $addresses $names 3650 $ca }}
  {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end }}
{{- $bundle = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: {{- include "postern.metadata" (list . (include "postern.webhookSecret" .)) | nindent 2 }}
  # An upgrade keeps the certificate unless these change.
  annotations: {postern/hosts: {{ quote $hosts }}}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "postern.webhookMetadata" . | nindent 2 }}
webhooks:
  - {{ include "postern.webhook" (list . $bundle "pods" "/pods") | indent 4 | trim }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
  - {{ include "postern.webhook" (list . $bundle "templates" "/templates") | indent 4 | trim }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [extensions.agents.x-k8s.io]
        apiVersions: [v1beta1]
        resources: [sandboxtemplates]
        operations: [CREATE, UPDATE]
  - {{ include "postern.webhook" (list . $bundle "grants" "/grants") | indent 4 | trim }}
    rules:
      - {apiGroups: [postern.dev], apiVersions: [v1alpha1], resources: [egressgrants], operations: [CREATE, UPDATE]}
  - {{ include "postern.webhook" (list . $bundle "approvals" "/approvals") | indent 4 | trim }}
    rules:
      - {apiGroups: [postern.dev], apiVersions: [v1alpha1], resources: [egressapprovals], operations: [UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "postern.webhookMetadata" . | nindent 2 }}
webhooks:
  - {{ include "postern.webhook" (list . $bundle "pods" "/pods/validate") | indent 4 | trim }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
  - {{ include "postern.webhook" (list . $bundle "templates" "/templates/validate") | indent 4 | trim }}
    rules:
      - apiGroups: [extensions.agents.x-k8s.io]
        apiVersions: [v1beta1]
        resources: [sandboxtemplates]
        operations: [CREATE, UPDATE]
  - {{ include "postern.webhook" (list . $bundle "claims" "/claims") | indent 4 | trim }}
    rules:
      - apiGroups: [extensions.agents.x-k8s.io]
        apiVersions: [v1beta1]
        resources: [sandboxclaims]
        operations: [UPDATE]
  - {{ include "postern.webhook" (list . $bundle "sandboxes" "/sandboxes") | indent 4 | trim }}
    rules:
      - {apiGroups: [agents.x-k8s.io], apiVersions: [v1beta1], resources: [sandboxes], operations: [UPDATE]}
  - {{ include "postern.webhook" (list . $bundle "policies" "/policies") | indent 4 | trim }}
    rules:
      - {apiGroups: [postern.dev], apiVersions: [v1alpha1], resources: [egresspolicies], operations: [CREATE, UPDATE]}
  - {{ include "postern.webhook" (list . $bundle "chart-policies" "/chart-policies") | indent 4 | trim }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchLabels: {postern.dev/check: policies}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
