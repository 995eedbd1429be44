#!/usr/bin/env bash
# Makes a release: an archive, a Debian package and an OCI image, each with its own Java runtime; the
# packaged chart; an SBOM, third-party notices and checksums.
#   deploy/release.sh [OUT]    OUT is target/release by default
# Needs Debian or Ubuntu, a JDK 25 (JAVA_HOME), Maven, bubblewrap, and Helm or micromamba; but no
# root and no container engine. ARM64_JDK adds the files for arm64: see deploy/runtime.sh.
set -euo pipefail
umask 022

fail() {
  echo "release.sh: $*" >&2
  exit 1
}

if (($# > 1)) || [[ ${1:-} == -* ]]; then
  echo "usage: deploy/release.sh [OUT]" >&2
  exit 2
fi
checkout=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$(realpath -m "${1:-$checkout/target/release}")
[[ ! -e $out || (-d $out && -z $(ls -A "$out")) ]] || fail "$out exists and is not an empty folder"
cd "$checkout"

PATH=$PATH:$checkout/.tools/kubernetes-helm-4.2.0/bin
if ! command -v helm >/dev/null && command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$checkout/.tools/kubernetes-helm-4.2.0" --override-channels -c conda-forge kubernetes-helm=4.2.0 >&2
fi
# Without bubblewrap, the start-up caches would learn nothing of exec.
for program in mvn git helm bwrap apt-get dpkg-deb; do
  command -v "$program" >/dev/null || fail "$program is not on PATH"
done

work=$(mktemp -d /tmp/postern-release.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH

# shellcheck source=deploy/release/notices.sh
source deploy/release/notices.sh
# shellcheck source=deploy/release/packages.sh
source deploy/release/packages.sh
# shellcheck source=deploy/release/image.sh
source deploy/release/image.sh

pack() { tar --sort=name --numeric-owner --owner=0 --group=0 "$@"; }

# for_processor NAME: as Debian names it.
for_processor() {
  local runtime=$work/$1
  deploy/runtime.sh "$runtime" proxy/target/postern.jar >&2
  cp LICENSE "$work/out/THIRD-PARTY-NOTICES.txt" "$runtime/"
  make_image "$runtime" "$1"
  # The rest is for a Pod.
  rm "$runtime"/bin/postern-{firewall,wait} "$runtime/lib/jvm.options"
  rm -f "$runtime"/lib/sidecar.*
  make_archive "$runtime" "$1"
  make_deb "$runtime" "$1"
}

# Unlinked first, since a proxy may be running from it.
rm -rf proxy/target/postern.jar proxy/app/target/release
mvn -B -q -Prelease -Dmaven.test.skip=true -pl proxy/app -am package >&2
version=$(bin/postern --version)
version=${version#postern }
bin/postern completion >"$work/completion.bash"

make_notices
ARM64_JDK='' for_processor "$(dpkg --print-architecture)"
if [[ -n ${ARM64_JDK:-} ]]; then for_processor arm64; fi
make_sbom "$work/$(dpkg --print-architecture)/java"
helm package deploy/helm/postern --version "$version" --app-version "$version" -d "$work/out" >/dev/null

# Moved last, so that half a release never passes for a whole one.
(cd "$work/out" && sha256sum -- *) >"$work/SHA256SUMS"
mkdir -p "$out"
mv "$work"/out/* "$work/SHA256SUMS" "$out/"
echo "Made Postern $version in $out"
