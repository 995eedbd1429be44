version: 1
listen: 127.0.0.1:0
admin: 127.0.0.1:0
policy: policy.yaml
stateDir: state
clients:
  - {name: laptop, policy: agent, cidr: 127.0.0.1/32}
audit: {file: audit.jsonl, rotateSize: 100MiB, keep: 20}
limits: {maxRefusalsPerSecond: 500, idleTimeout: 5m}
