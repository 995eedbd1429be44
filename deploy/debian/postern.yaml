# The config of postern.service. Every user of this machine can call the proxy, and so use the policy's
# credentials, unless `clients` gives passwords.
version: 1
listen: 127.0.0.1:3128
policy: policy.yaml
stateDir: /var/lib/postern
audit: {file: /var/log/postern/audit.jsonl}
