version: 1
name: agent
allow:
  - {host: api.example.com, methods: [GET]}
