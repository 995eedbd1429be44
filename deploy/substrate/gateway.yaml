apiVersion: apps/v1
kind: Deployment
metadata:
  name: postern-egress
spec:
  replicas: 2
  selector:
    matchLabels: {app: postern-egress}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app: postern-egress}
    spec:
      # Substrate makes this account, and its control service knows the gateway by it.
      serviceAccountName: atenet-egress
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 7471
        runAsGroup: 7471
        fsGroup: 7471
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postern
          image: postern:dev
          args: [run, --config, /etc/postern/config/postern.yaml]
          env:
            - {name: POSTERN_JAVA_OPTS, value: "-XX:MaxDirectMemorySize=192m"}
            - {name: POSTERN_LOG, value: warn}
          ports:
            - {name: tunnel, containerPort: 3129}
            - {name: admin, containerPort: 9901}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New tunnels still arrive until every node has seen that the Pod is going.
            preStop: {sleep: {seconds: 10}}
          volumeMounts:
            - {name: config, mountPath: /etc/postern/config, readOnly: true}
            - {name: policies, mountPath: /etc/postern/policies, readOnly: true}
            - {name: audit-key, mountPath: /etc/postern/audit, readOnly: true}
            - {name: serving, mountPath: /run/servicedns.podcert.ate.dev, readOnly: true}
            - {name: identity, mountPath: /run/podidentity.podcert.ate.dev, readOnly: true}
            - {name: actor-roots, mountPath: /run/actor-id-ca-certs, readOnly: true}
            - {name: ca-pool, mountPath: /run/egress-mitm-ca-pool, readOnly: true}
            - {name: log, mountPath: /var/log/postern}
            - {name: state, mountPath: /var/lib/postern}
      volumes:
        - {name: config, configMap: {name: postern-egress-config}}
        - {name: policies, configMap: {name: postern-egress-policies}}
        - {name: audit-key, secret: {secretName: postern-audit-key, defaultMode: 0440}}
        - name: serving
          projected:
            sources:
              - podCertificate: {signerName: servicedns.podcert.ate.dev/identity, keyType: ECDSAP256, credentialBundlePath: credential-bundle.pem}
              - clusterTrustBundle:
                  signerName: servicedns.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
        - name: identity
          projected:
            sources:
              - podCertificate: {signerName: podidentity.podcert.ate.dev/identity, keyType: ECDSAP256, credentialBundlePath: credential-bundle.pem}
        - {name: actor-roots, secret: {secretName: actor-id-ca-certs}}
        - {name: ca-pool, secret: {secretName: egress-mitm-ca-pool, defaultMode: 0440}}
        - {name: log, emptyDir: {}}
        - {name: state, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
---
apiVersion: v1
kind: Service
metadata:
  name: postern-egress
spec:
  selector: {app: postern-egress}
  ports:
    - {name: tunnel, port: 443, targetPort: tunnel}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: postern-egress
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: postern-egress}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postern-egress
spec:
  podSelector:
    matchLabels: {app: postern-egress}
  policyTypes: [Ingress]
  ingress:
    # Substrate's workers, in any namespace.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: ate.dev/worker-pool, operator: Exists}]
      ports: [{port: tunnel}]
