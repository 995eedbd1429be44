name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  # On each processor itself, so that both get their start-up caches and are run.
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update -q && apt-get install -q -y --no-install-recommends bubblewrap bzip2 ca-certificates curl debootstrap git iproute2 maven openssl umoci
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 25
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global safe.directory '*'
      - run: deploy/release.sh
      - name: The tag names this version
        run: test -f "target/release/postern-${GITHUB_REF_NAME#v}.tgz"
      - run: tests/release/run target/release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/release

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      # The chart, the SBOM and the notices are in both, and are taken from the first.
      - run: |
          mkdir release
          cp built/ubuntu-24.04/* built/ubuntu-24.04-arm/*arm64* release/
          cd release
          rm SHA256SUMS
          sha256sum -- * >../SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "CHANGELOG.md says what differs, and how to upgrade." release/* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
