{{- /* RBAC cannot limit "create" by name, or a role by a namespace's label. */ -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: postern-injector
  labels: {{- include "postern.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE, UPDATE]}
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: by-the-injector
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:postern-injector'
    - name: not-the-sidecars-public-keys
      expression: >-
        request.namespace + '/' + request.resource.resource + '/' + request.?name.orValue('')
        != '{{ .Release.Namespace }}/configmaps/postern-audit-keys'
  validations:
    - message: Postern's injector may write only its own objects.
      expression: >-
        request.resource.resource + '/' + object.metadata.name in [
          'networkpolicies/postern-egress', 'networkpolicies/postern-egress-templates',
          'configmaps/postern-trust', 'configmaps/postern-sidecar', 'configmaps/postern-sidecar-trust',
          'secrets/postern-sidecar-ca']
    - message: Postern's injector may write only in namespaces labelled postern/inject=enabled, and never in its own or kube-system.
      expression: >-
        'postern/inject' in namespaceObject.metadata.labels
        && namespaceObject.metadata.labels['postern/inject'] == 'enabled'
        && !(request.namespace in ['{{ .Release.Namespace }}', 'kube-system'])
    # Kubernetes would fill one of another type with a ServiceAccount's token, for the injector to read.
    - message: Postern's injector may write only Opaque Secrets.
      expression: request.resource.resource != 'secrets' || object.type == 'Opaque'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: postern-injector
  labels: {{- include "postern.labels" . | nindent 4 }}
spec:
  policyName: postern-injector
  validationActions: [Deny]
{{- end }}
