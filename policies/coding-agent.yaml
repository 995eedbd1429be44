# yaml-language-server: $schema=policy.schema.json
# A coding agent that talks to its model, reads documentation, installs packages, and works on
# one organisation's repositories. Every key is described in docs/reference/policy.md.
version: 1
name: coding-agent
contact: "#security" # denials tell the agent whom to ask
mode: enforce # "audit" lets unlisted requests through, and records them as would_deny

allow:
  # "postern policy presets anthropic" prints the rules that this stands for.
  # The provider fetches nothing for the agent that the agent could not fetch itself.
  - preset: anthropic
    credential: model
    llm: {models: ["claude-*"], tokens: 20000000/day}

  # Without "methods", a rule allows them all.
  - {host: docs.python.org, methods: [GET, HEAD]}

  # The token is attached for these paths alone.
  - name: github-read
    host: api.github.com
    methods: GET
    paths: [/repos/acme/**]
    credential: github

  # Only pull requests and comments: other parts of the API could move a branch.
  - name: github-write
    host: api.github.com
    methods: POST
    paths: [/repos/acme/*/pulls, /repos/acme/*/issues/*/comments]
    credential: github
    rate: 30/min
    maxUpload: 256KiB

  # "gh pr" speaks GraphQL. A query reads all that the token can see, so narrow the token to acme.
  - name: github-graphql
    host: api.github.com
    methods: POST
    paths: [/graphql]
    credential: github
    graphql: {query: ["*"], mutation: [createPullRequest, addComment]}

  # The agent sees these tools, and none of the server's others.
  - name: tracker
    host: mcp.corp.example
    paths: [/mcp]
    private: [10.20.0.0/16]
    mcp:
      tools: [read_issue, "search_*", {name: add_comment, arguments: {repo: [acme/app]}}]

  # It can fetch everything, and push only to its own branches.
  - name: github-git
    host: github.com
    methods: [GET, POST]
    paths: [/acme/*/info/refs, /acme/*/git-upload-pack, /acme/*/git-receive-pack]
    credential: github-git
    git: {push: [refs/heads/agent/**]}

  # An internal service needs its addresses opened too.
  - {preset: npm, host: packages.corp.example/npm, private: [10.20.0.0/16]}
  - {preset: pip, host: packages.corp.example/pypi, private: [10.20.0.0/16]}

# These win over anything above.
deny:
  - name: lasting-access
    host: api.github.com
    paths: [/repos/*/*/keys/**, /repos/*/*/hooks/**]
    reason: Keys and webhooks would keep working after the sandbox is gone.

credentials:
  model:
    vault: {path: secret/agents/anthropic, field: key} # or file: PATH, or fromEnv: NAME
    inject: {header: x-api-key}
    placeholderEnv: ANTHROPIC_API_KEY # lets tools start that insist on a key
  github:
    vault: &github-token {path: secret/agents/github, field: token}
    inject: bearer
    placeholderEnv: GITHUB_TOKEN
    ttl: 5m
  github-git:
    vault: *github-token
    inject: {basic: x-access-token}

# "postern policy check" runs these.
tests:
  - {request: "POST https://api.anthropic.com/v1/messages", expect: allow, credential: model}
  - {request: "POST https://api.anthropic.com/v1/files", expect: deny}
  - {request: "POST https://api.anthropic.com/v1/messages", operations: [provider_tool web_fetch], expect: deny}
  - {request: "POST https://api.github.com/graphql", operations: [query repository], expect: allow}
  - {request: "POST https://api.github.com/graphql", operations: [mutation mergePullRequest], expect: deny}
  - {request: "POST https://mcp.corp.example/mcp", operations: [tool delete_repo], expect: deny}
  - {request: "POST https://mcp.corp.example/mcp", operations: [tool add_comment], arguments: {repo: acme/app}, expect: allow}
  - {request: "POST https://api.github.com/repos/acme/app/pulls", expect: allow, credential: github}
  - {request: "PATCH https://api.github.com/repos/acme/app/git/refs/heads/main", expect: deny}
  - {request: "GET https://api.github.com/repos/acme/app/keys", expect: deny, rule: lasting-access}
  - {request: "POST https://github.com/acme/app.git/git-receive-pack", expect: allow, credential: github-git}
  - {request: "POST https://github.com/other/app.git/git-receive-pack", expect: deny}
  - {request: "GET https://packages.corp.example/npm/@acme%2fapp", expect: allow, credential: none}
  - {request: "PUT https://packages.corp.example/npm/@acme%2fapp", expect: deny}
