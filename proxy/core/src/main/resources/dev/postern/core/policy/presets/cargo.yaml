# Use it as {preset: cargo, host: mirror.example/repository/cargo}. The path is optional; the paths below start after it.
# The index's config.json says where crates are ("dl"). If that is another host or path, add an entry for it.
about: cargo fetches crates, and never publishes or yanks
rules:
  # A sparse index, and the crates. Publishing, yanking and changing owners need PUT or DELETE.
  - {methods: [GET, HEAD], paths: /**, takesCredential: true}

  # An index that is a git repository; the entry's path must be the repository's.
  - {methods: POST, paths: /git-upload-pack, git: {push: []}, takesCredential: true}
