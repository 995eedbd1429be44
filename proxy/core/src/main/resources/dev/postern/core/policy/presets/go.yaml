# Use it as {preset: go, host: mirror.example/repository/go}. The path is optional; the paths below start after it.
# Modules that GOPRIVATE or "direct" fetches from version control need rules of their own.
# A module proxy may redirect large modules to a storage host, under other paths. Give that host a plain rule:
#   {host: storage.example, methods: [GET, HEAD], paths: [/the-bucket/**]}
about: Go downloads modules from a module proxy, and checks their sums
rules:
  - methods: [GET, HEAD]
    paths:
      - /**/@v/* # the list of versions, and each .info, .mod and .zip
      - /**/@latest
      - /sumdb/** # the checksum database, through the module proxy
      - /latest # these three serve an entry whose host is the checksum database itself
      - /lookup/**
      - /tile/**
    takesCredential: true
