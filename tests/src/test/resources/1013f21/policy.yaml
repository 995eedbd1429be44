version: 1
name: agent
contact: "#sec-eng"
credentials:
  api: {fromEnv: API_TOKEN, inject: bearer}
allow:
  - {name: api, host: api.test, methods: [GET, POST], paths: ["/v1/**"], credential: api}
  - {name: local, host: "127.0.0.1:18473", private: [127.0.0.1/32], methods: [GET]}
deny:
  - {name: no-admin, host: api.test, paths: ["/admin/**"]}
