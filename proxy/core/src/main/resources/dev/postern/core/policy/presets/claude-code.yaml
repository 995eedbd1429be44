# Give the credential "inject: {header: x-api-key}".
# The provider's own tools are refused unless your entry names them: "llm: {providerTools: [web_search]}".
about: Claude Code, with an API key
rules:
  - {host: api.anthropic.com, methods: POST, paths: [/v1/messages, /v1/messages/count_tokens], llm: {api: anthropic}, takesCredential: true}
  - {host: api.anthropic.com, methods: GET, paths: /v1/models/**, takesCredential: true}

  # The first interactive start exits unless both of these answer.
  - {host: api.anthropic.com, methods: GET, paths: /api/hello}
  - {host: platform.claude.com, methods: GET, paths: /v1/oauth/hello}

  # WebFetch asks whether a domain is blocked. The page itself needs a rule of yours.
  - {host: api.anthropic.com, methods: GET, paths: /api/web/domain_info}

  # The limits and managed settings that the key's organisation sets, which the agent should obey.
  - host: api.anthropic.com
    methods: GET
    paths: [/api/claude_code/policy_limits, /api/claude_code/settings]
    takesCredential: true

# These stay denied. The summary of a run lists them last.
dispensable:
  - host: api.anthropic.com
    paths:
      - /api/event_logging/**
      - /api/eval/*
      - /api/claude_cli/bootstrap
      - /api/claude_code/organizations/metrics_enabled
      - /api/claude_code_penguin_mode
      - /api/directory/server-urls
  - {host: downloads.claude.ai}
  - {host: http-intake.logs.us5.datadoghq.com}
  - {host: raw.githubusercontent.com, paths: /anthropics/claude-code/**}
  - {host: github.com, paths: /anthropics/claude-plugins-official.git/**}
