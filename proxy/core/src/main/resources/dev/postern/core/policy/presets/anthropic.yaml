# Give the credential "inject: {header: x-api-key}".
# Left out: files, batches and the organisation's settings.
# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
about: Anthropic's models, without files or administration
rules:
  - {host: api.anthropic.com, methods: POST, paths: [/v1/messages, /v1/messages/count_tokens], llm: {api: anthropic}, takesCredential: true}
  - {host: api.anthropic.com, methods: GET, paths: /v1/models/**, takesCredential: true}
