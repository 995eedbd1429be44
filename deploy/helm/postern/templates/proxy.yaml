apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "postern.metadata" (list . "postern") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "postern.selector" "proxy" | nindent 6 }}
  # A node's new proxy is ready before its old one starts to drain.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}
  minReadySeconds: 5
  template:
    metadata: {{- include "postern.podMetadata" (list "proxy" .Values (include "postern.proxyConfig" .)) | nindent 6 }}
    spec:
      serviceAccountName: postern
      enableServiceLinks: {{ include "postern.transparent" . | default "false" }}
      {{- include "postern.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- include "postern.placement" .Values | nindent 6 }}
      containers:
        - name: postern
          args: [run, --config, /etc/postern/config/postern.yaml]
          {{- include "postern.container" . | nindent 10 }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POSTERN_JAVA_OPTS, value: {{ quote .Values.javaOptions }}}
            {{- if include "postern.transparent" . }}
            # Helm cannot know the ClusterIP at a first install, so the kubelet fills it in. If that has
            # yet to see the Service, the proxy refuses the text that is left, and is started again.
            - {name: POSTERN_TRANSPARENT_ADDRESS, value: $(POSTERN_SERVICE_HOST)}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: admin, containerPort: 9901}
            {{- if include "postern.transparent" . }}
            - {name: https, containerPort: 3443}
            - {name: http, containerPort: 3080}
            - {name: dns, containerPort: 3053, protocol: UDP}
            - {name: dns-tcp, containerPort: 3053}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/postern/config, readOnly: true}
            - {name: policies, mountPath: /etc/postern/policies, readOnly: true}
            - {name: audit, mountPath: /etc/postern/audit, readOnly: true}
            - {name: ca, mountPath: /etc/postern/ca, readOnly: true}
            - {name: state, mountPath: /var/lib/postern}
      volumes:
        - {name: config, configMap: {name: postern-config}}
        - {name: policies, configMap: {name: postern-policies}}
        - name: audit
          secret:
            secretName: {{ .Values.audit.existingSecret | default "postern-audit-key" | quote }}
            defaultMode: 0440
        - {{ include "postern.caVolume" (list . (empty .Values.ca.vault)) | indent 10 | trim }}
        - {name: state, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
---
apiVersion: v1
kind: Service
metadata: {{- include "postern.metadata" (list . "postern") | nindent 2 }}
    app.kubernetes.io/component: proxy
  {{- with (.Values.service).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with (.Values.service).clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- include "postern.selector" "proxy" | nindent 4 }}
  # A proxy knows only its own node's Pods, by their source addresses.
  internalTrafficPolicy: Local
  ports:
    - {name: proxy, port: 3128, targetPort: proxy}
    - {name: admin, port: 9901, targetPort: admin}
    {{- if include "postern.transparent" . }}
    - {name: https, port: 443, targetPort: https}
    - {name: http, port: 80, targetPort: http}
    - {name: dns, port: 53, targetPort: dns, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp}
    {{- end }}
