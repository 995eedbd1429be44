# Give the credential "inject: {header: x-goog-api-key}".
# A request can still ask the provider's own tools to fetch a URL, which no proxy sees.
about: Gemini CLI, with an API key
rules:
  - host: generativelanguage.googleapis.com
    methods: POST
    paths:
      - /v1*/models/*:generateContent
      - /v1*/models/*:streamGenerateContent
      - /v1*/models/*:countTokens
      - /v1*/models/*:embedContent
      - /v1*/models/*:batchEmbedContents
    takesCredential: true

# This stays denied. The summary of a run lists it last.
dispensable:
  - {host: play.googleapis.com, paths: /log}
