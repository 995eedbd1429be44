# Use it as {preset: apt, host: mirror.example/debian}. The path is optional; the paths below start after it.
# A credential goes only over https, so with one the source's URL must start with https.
about: apt updates and installs, and never uploads
rules:
  # Flat repositories have no dists/ or pool/, so the paths are not narrowed to those.
  - {methods: [GET, HEAD], paths: /**, takesCredential: true}
