# Left out: files, batches, fine-tuning and the organisation's settings.
# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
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
    llm: {api: openai}
    takesCredential: true
  - host: api.openai.com
    methods: GET
    paths:
      - /v1/responses # the WebSocket
      - /v1/responses/* # a stored response, by its id
      - /v1/responses/*/input_items
      - /v1/models/**
    llm: {api: openai}
    takesCredential: true
