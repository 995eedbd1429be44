# Give the credential "inject: {header: x-api-key}".
# Left out: files, batches and the organisation's settings.
# A request can still ask the provider's own tools to fetch a URL, which no proxy sees.
about: Anthropic's models, without files or administration
rules:
  - {host: api.anthropic.com, methods: POST, paths: [/v1/messages, /v1/messages/count_tokens], takesCredential: true}
  - {host: api.anthropic.com, methods: GET, paths: /v1/models/**, takesCredential: true}
