# A request can still ask the provider's own tools to fetch a URL, which no proxy sees.
about: Codex, with an API key
rules:
  - {host: api.openai.com, methods: POST, paths: [/v1/responses, /v1/responses/compact], takesCredential: true}
  # The first is its WebSocket.
  - {host: api.openai.com, methods: GET, paths: [/v1/responses, /v1/models/**], takesCredential: true}

# These stay denied. The summary of a run lists them last.
dispensable:
  - {host: ab.chatgpt.com}
  - {host: chatgpt.com, paths: [/backend-api/codex/models, /backend-api/plugins/**]}
  - {host: api.github.com, paths: [/repos/openai/plugins/**, /repos/openai/codex/releases/latest]}
  - {host: github.com, paths: /openai/plugins.git/**}
