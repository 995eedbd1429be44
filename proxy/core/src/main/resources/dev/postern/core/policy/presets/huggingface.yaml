# Use a read token: the hub trades a write token for an upload token on a plain GET.
about: Hugging Face, downloads of models and data sets
rules:
  - {host: huggingface.co, methods: [GET, HEAD], takesCredential: true}

  # The client asks about files with a POST.
  - host: huggingface.co
    methods: POST
    paths:
      - /api/models/*/*/paths-info/*
      - /api/datasets/*/*/paths-info/*
      - /api/models/*/*/paths-info/refs%2F*%2F*
      - /api/datasets/*/*/paths-info/refs%2F*%2F*
      # An old name with no owner, such as gpt2. A bare * would match each action on a repository named paths-info.
      - /api/models/*/paths-info/main
      - /api/datasets/*/paths-info/main
      - /api/models/*/paths-info/refs%2F*%2F*
      - /api/datasets/*/paths-info/refs%2F*%2F*
      # The same at a commit: a hash nearly always holds one of these digits, and no action does.
      - /api/models/*/paths-info/*0*
      - /api/models/*/paths-info/*1*
      - /api/models/*/paths-info/*2*
      - /api/models/*/paths-info/*3*
      - /api/models/*/paths-info/*4*
      - /api/datasets/*/paths-info/*0*
      - /api/datasets/*/paths-info/*1*
      - /api/datasets/*/paths-info/*2*
      - /api/datasets/*/paths-info/*3*
      - /api/datasets/*/paths-info/*4*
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
