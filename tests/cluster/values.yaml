# The release that the scenarios share. The released chart takes these values too.
image: registry.example/postern:dev
vault: {address: "http://vault.test:8200", auth: {role: postern}}
sidecar: {namespaces: [builders], vault: {auth: {role: postern-sidecar}}}
policies:
  coding: |
    version: 1
    namespaces: [agents, builders]
    allow:
      - {host: api.acme.test, credential: api}
    credentials:
      api: {vault: {path: "secret/agents/{namespace}/api", field: token}}
