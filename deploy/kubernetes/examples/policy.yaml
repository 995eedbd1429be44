# A policy as an object. A template chooses it with the annotation postern/policy: docs-reader.
apiVersion: postern.dev/v1alpha1
kind: EgressPolicy
metadata:
  name: docs-reader
spec:
  namespaces: [agents]
  delegate: ["*.readthedocs.io", docs.python.org]
  allow:
    - {host: docs.example.com, methods: [GET, HEAD]}
    - {host: docs.example.com, methods: [POST], paths: [/feedback], ask: true}
  tests:
    - {request: "GET https://docs.example.com/guide", expect: allow}
    - {request: "GET https://example.com/", expect: deny}
