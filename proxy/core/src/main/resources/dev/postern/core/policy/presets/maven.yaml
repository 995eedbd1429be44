# Use it as {preset: maven, host: mirror.example/repository/maven}. The path is optional; the paths below start after it.
about: Maven and Gradle resolve, and never deploy
rules:
  # A deployment is a PUT to the same paths.
  - {methods: [GET, HEAD], paths: /**, takesCredential: true}
