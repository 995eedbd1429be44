# What Postern enforces when it is given no policy: reading, and no credentials.
version: 1
name: built-in
allow:
  - {host: docs.python.org, methods: &read [GET, HEAD]}
  - {host: developer.mozilla.org, methods: *read}
  - {host: docs.github.com, methods: *read}
  - {host: github.com, methods: *read}
  - {host: api.github.com, methods: *read}
  - {host: raw.githubusercontent.com, methods: *read}
  - {host: example.com, methods: *read}
