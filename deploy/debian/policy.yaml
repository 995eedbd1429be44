# What sandboxes may reach. Edits apply within seconds. `postern policy init` drafts more.
version: 1
name: default
allow:
  - {host: example.com, methods: [GET, HEAD]}
