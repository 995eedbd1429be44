# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
about: Codex, with an API key
rules:
  - {host: api.openai.com, methods: POST, paths: [/v1/responses, /v1/responses/compact], llm: {api: openai}, takesCredential: true}
  # The first is its WebSocket.
  - {host: api.openai.com, methods: GET, paths: [/v1/responses, /v1/models/**], llm: {api: openai}, takesCredential: true}

# These stay denied. The summary of a run lists them last.
dispensable:
  - {host: ab.chatgpt.com}
  - {host: chatgpt.com, paths: [/backend-api/codex/models, /backend-api/plugins/**]}
  - {host: api.github.com, paths: [/repos/openai/plugins/**, /repos/openai/codex/releases/latest]}
  - {host: github.com, paths: /openai/plugins.git/**}
