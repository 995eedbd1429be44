# Lets Postern reach Substrate's control service. Apply it only if Substrate has installed its own
# NetworkPolicy "ate-api-server": alone, this one would shut every other caller out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postern-control-access
  namespace: ate-system
spec:
  podSelector:
    matchLabels: {app: ate-api-server}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: postern-egress}
      ports: [{port: 443}]
