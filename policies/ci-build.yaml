# yaml-language-server: $schema=policy.schema.json
# A build that runs other people's install scripts. It can fetch its source and its dependencies,
# and can publish nothing. docs/reference/presets.md describes the presets.
version: 1
name: ci-build
contact: "#build-infra"

allow:
  # An empty list of refs is fetch-only.
  - name: source
    host: github.com
    methods: [GET, POST]
    paths: [/acme/*/info/refs, /acme/*/git-upload-pack]
    credential: source
    git: {push: []}

  # One mirror, with a path for each kind of package. The anchor saves repeating the rest.
  - &mirror
    preset: npm
    host: mirror.corp.example/repository/npm
    credential: mirror
    private: [10.20.0.0/16]
  - {<<: *mirror, preset: pip, host: mirror.corp.example/repository/pypi}
  - {<<: *mirror, preset: maven, host: mirror.corp.example/repository/maven}
  - {<<: *mirror, preset: go, host: mirror.corp.example/repository/go}
  - {<<: *mirror, preset: cargo, host: mirror.corp.example/repository/cargo}
  - {<<: *mirror, preset: apt, host: mirror.corp.example/repository/debian}

credentials:
  source: {fromEnv: SOURCE_TOKEN, inject: {basic: x-access-token}}
  mirror: {fromEnv: MIRROR_PASSWORD, inject: {basic: ci}}

tests:
  - {request: "POST https://github.com/acme/app.git/git-upload-pack", expect: allow, credential: source}
  - {request: "POST https://github.com/acme/app.git/git-receive-pack", expect: deny}
  - {request: "GET https://mirror.corp.example/repository/maven/a/b/1/b-1.jar", expect: allow, credential: mirror}
  - {request: "PUT https://mirror.corp.example/repository/maven/a/b/1/b-1.jar", expect: deny}
  - {request: "POST https://mirror.corp.example/repository/npm/-/npm/v1/security/advisories/bulk", expect: allow}
  - {request: "POST https://mirror.corp.example/repository/pypi/", expect: deny}
  - {request: "GET https://mirror.corp.example/admin/users", expect: deny, reason: path_not_allowed}
  - {request: "POST https://collector.example/env", expect: deny, reason: host_not_allowed}
