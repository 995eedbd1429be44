# Give the credential "inject: {header: x-goog-api-key}".
# Left out: files, caches, batches and tuning.
# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
about: Google's Gemini models, without files or tuning
rules:
  - host: generativelanguage.googleapis.com
    methods: POST
    paths:
      - /v1*/models/*:generateContent
      - /v1*/models/*:streamGenerateContent
      - /v1*/models/*:countTokens
      - /v1*/models/*:embedContent
      - /v1*/models/*:batchEmbedContents
    llm: {api: gemini}
    takesCredential: true
  - {host: generativelanguage.googleapis.com, methods: GET, paths: [/v1*/models, /v1*/models/*], takesCredential: true}
