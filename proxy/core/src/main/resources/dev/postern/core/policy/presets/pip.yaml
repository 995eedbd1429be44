# Use it as {preset: pip, host: mirror.example/repository/pypi}. The path is optional; the paths below start after it.
# Leave /simple off the path, since the files lie beside it. If they are on another host, add an entry for that.
about: pip, uv and Poetry install, and never upload
rules:
  # An upload is a POST.
  - {methods: [GET, HEAD], paths: /**, takesCredential: true}
