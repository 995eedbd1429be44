# yaml-language-server: $schema=policy.schema.json
# An agent that reads papers, code and models, and changes nothing. It is given no credential.
# A URL can carry data out too, so keep the list of hosts short.
version: 1
name: research
contact: "#security"

allow:
  - {preset: github, rate: 600/min}
  - {preset: huggingface}

  # The rate is for each sandbox, and spares the site.
  - &reading {host: arxiv.org, methods: [GET, HEAD], rate: 60/min, maxUpload: 0}
  - {<<: *reading, host: en.wikipedia.org, paths: [/wiki/**]}
  - {<<: *reading, host: docs.python.org}
  - {<<: *reading, host: developer.mozilla.org}

tests:
  - {request: "GET https://arxiv.org/abs/1706.03762", expect: allow, credential: none}
  - {request: "POST https://github.com/acme/app.git/git-upload-pack", expect: allow}
  - {request: "POST https://github.com/acme/app.git/git-receive-pack", expect: deny}
  - {request: "POST https://api.github.com/gists", expect: deny, reason: method_not_allowed}
  - {request: "POST https://api.github.com/graphql", operations: [query search], expect: allow}
  - {request: "POST https://api.github.com/graphql", operations: [mutation addComment], expect: deny}
  - {request: "GET https://huggingface.co/acme/model/resolve/main/config.json", expect: allow}
  - {request: "POST https://huggingface.co/api/models/acme/model/commit/main", expect: deny}
  - {request: "GET https://en.wikipedia.org/w/api.php", expect: deny, reason: path_not_allowed}
