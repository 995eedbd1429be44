{{- $audit := include "postern.audit" . | fromYaml -}}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "postern.metadata" (list . "postern") | nindent 2 }}
  annotations: {postern/ca-generation: {{ .Values.ca.generations | default (list 1) | first | int | quote }}}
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
      {{- if $audit.hostPath }}
      initContainers:
        # The kubelet makes the node's folder for root, and fsGroup does not apply to it.
        - name: own-log-folder
          image: {{ include "postern.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [chown, "7471:7471", /var/log/postern]
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: log, mountPath: /var/log/postern}
      {{- end }}
      containers:
        - name: postern
          args: [run, --config, /etc/postern/config/postern.yaml]
          {{- include "postern.container" . | nindent 10 }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POSTERN_JAVA_OPTS, value: {{ quote .Values.javaOptions }}}
            {{- if not (include "postern.setsLogLevel" .Values) }}
            # The Pod's log is for records, and for what needs an operator.
            - {name: POSTERN_LOG, value: warn}
            {{- end }}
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
            # On loopback only. Commands find it here, and reach it by a port-forward.
            - {name: review, containerPort: 9902}
            {{- if include "postern.transparent" . }}
            - {name: https, containerPort: 3443}
            - {name: http, containerPort: 3080}
            - {name: dns, containerPort: 3053, protocol: UDP}
            - {name: dns-tcp, containerPort: 3053}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/postern/config, readOnly: true}
            - {name: audit, mountPath: /etc/postern/audit, readOnly: true}
            {{- if not .Values.ca.vault }}
            - {name: ca, mountPath: /etc/postern/ca, readOnly: true}
            {{- end }}
            {{- if ($audit.otlp).authorizationSecret }}
            - {name: otlp, mountPath: /etc/postern/otlp, readOnly: true}
            {{- end }}
            - {name: log, mountPath: /var/log/postern}
            - {name: state, mountPath: /var/lib/postern}
      volumes:
        - {name: config, configMap: {name: postern-config}}
        - name: audit
          secret:
            secretName: {{ .Values.audit.existingSecret | default "postern-audit-key" | quote }}
            defaultMode: 0440
        {{- range include "postern.caSecrets" . | fromYaml }}
        {{- if .signs }}
        - name: ca
          secret:
            secretName: {{ quote .secret }}
            defaultMode: 0440
            items:
              - {key: {{ .stem }}.crt, path: ca.crt}
              - {key: {{ .stem }}.key, path: ca.key}
        {{- end }}
        {{- end }}
        {{- with ($audit.otlp).authorizationSecret }}
        - {name: otlp, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
        {{- with $audit.hostPath }}
        - {name: log, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- else }}
        - {name: log, emptyDir: {}}
        {{- end }}
        - {name: state, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
---
apiVersion: v1
kind: Service
metadata: {{- include "postern.metadata" (list . "postern") | nindent 2 }}
    app.kubernetes.io/component: proxy
  # Running sandboxes hold its address, so a new install must find it again.
  annotations: {{ merge (dict "helm.sh/resource-policy" "keep") ((.Values.service).annotations | default dict) | toJson }}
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
