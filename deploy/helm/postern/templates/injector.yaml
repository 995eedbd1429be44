apiVersion: apps/v1
kind: Deployment
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
spec:
  replicas: {{ .Values.injector.replicas }}
  selector:
    matchLabels: {{- include "postern.selector" "injector" | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    {{- $config := print (include "postern.injectorConfig" .) .Values.ca.rootCert }}
    metadata: {{- include "postern.podMetadata" (list "injector" .Values.injector $config) | nindent 6 }}
    spec:
      serviceAccountName: postern-injector
      enableServiceLinks: false
      {{- include "postern.pod" . | nindent 6 }}
      {{- include "postern.placement" .Values.injector | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "postern.selector" "injector" | nindent 14 }}
      containers:
        - name: injector
          args: [injector, --config, /etc/postern/config/injector.yaml]
          {{- include "postern.container" . | nindent 10 }}
          env:
            - {name: POSTERN_JAVA_OPTS, value: {{ quote .Values.injector.javaOptions }}}
            {{- range .Values.injector.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: admin, containerPort: 9901}
          resources: {{ toJson .Values.injector.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/postern/config, readOnly: true}
            - {name: tls, mountPath: /etc/postern/tls, readOnly: true}
            - {name: trusted, mountPath: /etc/postern/ca, readOnly: true}
      volumes:
        - {name: config, configMap: {name: postern-injector-config}}
        - {name: tls, secret: {secretName: {{ include "postern.webhookSecret" . }}, defaultMode: 0440}}
        - name: trusted
          projected:
            defaultMode: 0440
            sources:
              {{- range $file, $ca := include "postern.caSecrets" . | fromYaml }}
              - secret: {name: {{ quote $ca.secret }}, items: [{key: {{ $ca.stem }}.crt, path: {{ $file }}}]}
              {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
    app.kubernetes.io/component: injector
spec:
  selector: {{- include "postern.selector" "injector" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: admin, port: 9901, targetPort: admin}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "postern.metadata" (list . "postern-injector") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "postern.selector" "injector" | nindent 6 }}
