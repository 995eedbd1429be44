# Reads every repository that is public or that the credential can see.
# Git wants Basic authentication, so give the credential "inject: {basic: x-access-token}".
# Left out, because one POST serves both reading and writing: Git LFS.
about: GitHub, read-only, with GraphQL queries, clone, fetch and downloads
rules:
  # The list of Actions caches is filtered by "key".
  - {host: api.github.com, methods: [GET, HEAD], takesCredential: true, foreign: {allow: ["query:key"]}}
  # Queries only. A "graphql" key in your entry replaces this one, and can name mutations.
  - {host: api.github.com, methods: POST, paths: /graphql, graphql: {query: ["*"]}, takesCredential: true}

  # A fetch asks for the refs, then POSTs what it wants. A push is refused at the first step.
  - {host: github.com, methods: GET, paths: /*/*/info/refs, git: {push: []}, takesCredential: true}
  - {host: github.com, methods: POST, paths: /*/*/git-upload-pack, git: {push: []}, takesCredential: true}
  - {host: github.com, methods: [GET, HEAD], takesCredential: true}

  # Archives, raw files and release assets. Links to private ones are signed, and need no credential.
  - {host: codeload.github.com, methods: [GET, HEAD]}
  - {host: raw.githubusercontent.com, methods: [GET, HEAD]}
  - {host: objects.githubusercontent.com, methods: [GET, HEAD]}
  - {host: release-assets.githubusercontent.com, methods: [GET, HEAD]}
