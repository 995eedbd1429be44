# Use it as {preset: npm, host: mirror.example/repository/npm}. The path is optional; the paths below start after it.
# Publishing, unpublishing, logging in and changing tags or owners all need PUT, DELETE or another POST.
about: npm, yarn and pnpm install and audit, and never publish
rules:
  # Metadata and tarballs. A scoped name comes as /@acme%2fapp, which ** takes in.
  - {methods: [GET, HEAD], paths: /**, takesCredential: true}

  # "npm audit", which "npm install" runs too, POSTs the list of installed versions.
  - methods: POST
    paths: [/-/npm/v1/security/advisories/bulk, /-/npm/v1/security/audits, /-/npm/v1/security/audits/quick]
    takesCredential: true
