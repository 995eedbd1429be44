# Give the credential "inject: {header: x-goog-api-key}".
# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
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
    llm: {api: gemini}
    takesCredential: true

# This stays denied. The summary of a run lists it last.
dispensable:
  - {host: play.googleapis.com, paths: /log}
