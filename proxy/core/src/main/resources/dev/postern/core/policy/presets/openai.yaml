# Left out: files, batches, fine-tuning and the organisation's settings.
# A request can still ask the provider's own tools to fetch a URL, which no proxy sees.
about: OpenAI's models, without files or administration
rules:
  - host: api.openai.com
    methods: POST
    paths:
      - /v1/responses
      - /v1/responses/compact
      - /v1/responses/input_tokens
      - /v1/responses/*/cancel
      - /v1/chat/completions
      - /v1/completions
      - /v1/embeddings
      - /v1/moderations
    takesCredential: true
  - host: api.openai.com
    methods: GET
    paths:
      - /v1/responses # the WebSocket
      - /v1/responses/* # a stored response, by its id
      - /v1/responses/*/input_items
      - /v1/models/**
    takesCredential: true
