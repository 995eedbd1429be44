#!/usr/bin/env bash
# Makes what the image holds: a small Java runtime, the jar, its start-up caches and OUT/bin/postern.
#   deploy/runtime.sh OUT [JAR]
# Needs Linux and a JDK (JAVA_HOME, else the one on PATH); without JAR, Maven too. JDK 25 makes AOT
# caches, and an older one CDS archives. With ARM64_JDK, a JDK for that processor with its jmods and
# of the same feature release, it makes the runtime for arm64, which has no caches yet.
set -euo pipefail

fail() {
  echo "runtime.sh: $*" >&2
  exit 1
}

if (($# < 1 || $# > 2)) || [[ -z $1 || $1 == -* ]]; then
  echo "usage: deploy/runtime.sh OUT [JAR]" >&2
  exit 2
fi
checkout=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$(realpath -m "$1")
[[ ! -e $out || (-d $out && -z $(ls -A "$out")) ]] || fail "$out exists and is not an empty folder"

if [[ -z ${JAVA_HOME:-} ]]; then
  jlink=$(command -v jlink) || fail "no JDK found; install one, 17 or newer, or set JAVA_HOME"
  JAVA_HOME=$(dirname "$(dirname "$(realpath "$jlink")")")
fi
export JAVA_HOME
[[ -x $JAVA_HOME/bin/jlink ]] || fail "JAVA_HOME is $JAVA_HOME, which has no bin/jlink"
version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$JAVA_HOME/release")
((version >= 17)) || fail "$JAVA_HOME is older than Java 17"
unset POSTERN_JAVA_OPTS

jar=${2:-$checkout/proxy/target/postern.jar}
(($# == 2)) || "$checkout/bin/postern" --version >/dev/null
[[ -f $jar ]] || fail "$jar is not a file"

work=$(mktemp -d /tmp/postern-runtime.XXXXXX)
# Half a runtime must not pass for a whole one. OUT held nothing before.
trap 'status=$?; rm -rf "$work"; ((status == 0)) || rm -rf "$out"/{bin,java,lib}' EXIT

# Runs a command, and shows what it printed only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || fail "$1 failed: $(<"$work/log")"
}

link_java() {
  local modules=java.base,java.logging,java.management,java.naming,java.net.http,java.sql
  modules+=,jdk.crypto.ec,jdk.httpserver,jdk.naming.dns,jdk.net,jdk.unsupported
  quietly "$JAVA_HOME/bin/jlink" ${ARM64_JDK:+--module-path "$ARM64_JDK/jmods"} --add-modules "$modules" \
    --strip-java-debug-attributes --no-header-files --no-man-pages --output "$out/java"
}

install -D -m 644 "$jar" "$out/lib/postern.jar"
install -D -m 755 "$checkout/deploy/firewall.sh" "$out/bin/postern-firewall"
install -D -m 755 "$checkout/deploy/wait.sh" "$out/bin/postern-wait"
sed 's/^layout=checkout$/layout=runtime/' "$checkout/bin/postern" >"$out/bin/postern"
chmod 755 "$out/bin/postern"
# A container has no /tmp to write to, and must not size its heap by the node.
echo -XX:-UsePerfData -Xmx192m >"$out/lib/jvm.options"
link_java
# The caches are tied to these two times, so both must be ones that every archive format keeps.
touch -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}" "$out/lib/postern.jar" "$out/java/lib/modules"

if [[ -n ${ARM64_JDK:-} ]]; then
  quietly "$JAVA_HOME/bin/java" -cp "$jar" dev.postern.app.training.NativeLibraries "$out/lib/native" arm64
  made='a runtime for arm64'
else
  # The JDK's own classes, for the bridge that exec runs in the sandbox.
  quietly "$out/java/bin/java" -Xshare:dump
  quietly "$out/bin/postern" --version
  [[ -f $out/lib/sidecar.aot || -f $out/lib/sidecar.jsa ]] || fail "$(<"$work/log")"
  # With this option, a cache that the JVM cannot use is an error and not just a slow start.
  if ((version >= 25)); then strict=-XX:AOTMode=on; else strict=-Xshare:on; fi
  POSTERN_JAVA_OPTS=$strict quietly "$out/bin/postern" --version
  made=$(<"$work/log")
fi
chmod -R a+rX "$out"
echo "Made $made on Java $version in $out"
