{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: postern
  labels: {{- include "postern.labels" . | nindent 4 }}
# The highest that is not the system's own.
value: 1000000000
description: A node's sandboxes have no egress without its proxy, and none starts without the injector.
{{- end }}
