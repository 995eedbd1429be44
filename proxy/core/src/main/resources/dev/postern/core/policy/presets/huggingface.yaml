# Use a read token: the hub trades a write token for an upload token on a plain GET.
about: Hugging Face, downloads of models and data sets
rules:
  - {host: huggingface.co, methods: [GET, HEAD], takesCredential: true}

  # The client asks about files with a POST.
  - host: huggingface.co
    methods: POST
    paths:
      - /api/models/*/*/paths-info/**
      - /api/datasets/*/*/paths-info/**
      - /api/models/*/paths-info/* # an old name with no owner, such as gpt2
      - /api/datasets/*/paths-info/*
      - /api/models/*/paths-info/refs%2F*%2F* # and its converted or proposed revisions
      - /api/datasets/*/paths-info/refs%2F*%2F*
    takesCredential: true

  # Large files come from these, by signed links or short-lived tokens.
  - {host: cdn-lfs.hf.co, methods: [GET, HEAD]}
  - {host: cdn-lfs-us-1.hf.co, methods: [GET, HEAD]}
  - {host: cdn-lfs-eu-1.hf.co, methods: [GET, HEAD]}
  - {host: "*.cdn.hf.co", methods: [GET, HEAD]}
  - {host: cas-bridge.xethub.hf.co, methods: [GET, HEAD]}
  - {host: cas-server.xethub.hf.co, methods: [GET, HEAD]}
  - {host: transfer.xethub.hf.co, methods: [GET, HEAD]}
  - {host: cas-bridge.xethub-eu.hf.co, methods: [GET, HEAD]}
  - {host: cas-server.xethub-eu.hf.co, methods: [GET, HEAD]}
  - {host: transfer.xethub-eu.hf.co, methods: [GET, HEAD]}
