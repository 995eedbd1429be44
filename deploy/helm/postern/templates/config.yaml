apiVersion: v1
kind: ConfigMap
metadata: {{- include "postern.metadata" (list . "postern-config") | nindent 2 }}
data: {{- include "postern.proxyConfig" . | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "postern.metadata" (list . "postern-injector-config") | nindent 2 }}
data: {{- include "postern.injectorConfig" . | nindent 2 }}
---
# In no checksum: policies reload without a restart.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "postern.metadata" (list . "postern-policies") | nindent 2 }}
data: {{- include "postern.policies" . | trim | nindent 2 }}
---
# The running injector loads this copy and runs its tests. If it refuses, Helm stops before it has
# changed anything. The later hooks are for when no injector could be asked before.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "postern.metadata" (list . "postern-policies-check") | nindent 2 }}
    postern.dev/check: policies
  annotations:
    helm.sh/hook: pre-upgrade,post-upgrade,post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    postern/base-policy: {{ .Values.basePolicy | default "" | quote }}
    postern/policy-objects: {{ .Values.policyObjects | default list | join "," | quote }}
data: {{- include "postern.policies" . | trim | nindent 2 }}
