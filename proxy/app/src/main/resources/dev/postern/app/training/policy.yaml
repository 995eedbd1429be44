# What the start-up caches are trained on. Every host is the training's own server.
version: 1
name: training
contact: "#security"
allow:
  - {name: h1, host: "h1.test:@PORT@", private: [127.0.0.1/32], methods: [GET, POST], paths: [/**], credential: token}
  - {name: h2, host: "h2.test:@PORT@", private: [127.0.0.1/32], credential: token}
  - {name: open, host: "open.test:@PORT@", private: [127.0.0.1/32]}
  - "*.docs.test"
deny:
  - {host: private.docs.test}
credentials:
  token: {file: token, inject: bearer, placeholderEnv: API_TOKEN}
