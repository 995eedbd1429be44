version: 1
admin: 0.0.0.0:9901
listenTls:
  address: 0.0.0.0:3129
  cert: /run/servicedns.podcert.ate.dev/credential-bundle.pem
  key: /run/servicedns.podcert.ate.dev/credential-bundle.pem
  clientCa: /run/actor-id-ca-certs/ca.crt
clients:
  - name: actors
    policy: agent
    spiffe: "spiffe://substrate-actor.local/worker-for-actor/*/*"
    destination: sni
substrate: {}
ca: {pool: /run/egress-mitm-ca-pool/pool}
policy: /etc/postern/policies
stateDir: /var/lib/postern/state
audit:
  file: /var/log/postern/audit.jsonl
  keep: 4
  keepFor: 1h
  stdout: true
  signingKey: /etc/postern/audit/audit.key
