version: 1
listen: 127.0.0.1:0
admin: 127.0.0.1:0
policy: policy.yaml
stateDir: state
audit: {file: audit.jsonl}
clients: [{name: local, policy: training, cidr: 127.0.0.1/32}]
upstream:
  caFiles: [origin/ca.crt]
  hosts: {h1.test: 127.0.0.1, h2.test: 127.0.0.1, open.test: 127.0.0.1}
