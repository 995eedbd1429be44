name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # .ci/run wants Debian, and the tests make namespaces and firewall rules of their own.
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update -q && apt-get install -q -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
