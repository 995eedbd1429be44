#!/usr/bin/env bash
# Makes what the image holds: a small Java runtime, the jar, a start-up cache and OUT/bin/postern.
#   deploy/runtime.sh OUT [JAR]
# Needs Linux, curl and a JDK (JAVA_HOME, else the one on PATH); without JAR, Maven too. JDK 25 makes
# an AOT cache, and an older one a CDS archive. Make OUT at the path where it will run.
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
  quietly "$JAVA_HOME/bin/jlink" --add-modules "$modules" --no-header-files --no-man-pages \
    --output "$out/java"
}

# Their libraries would otherwise unpack these in each run, into a folder both writable and executable.
unpack_native_libraries() {
  local arch
  arch=$(uname -m)
  (cd "$work" && "$JAVA_HOME/bin/jar" xf "$out/lib/postern.jar" META-INF/native lib linux)
  install -D -m 644 -t "$out/lib/native" "$work"/META-INF/native/*_"${arch/aarch64/aarch_64}".so \
    "$work/lib/linux-$arch/libbrotli.so" "$work/linux/${arch/x86_64/amd64}"/libzstd-jni-*.so
}

jvm_options() {
  # Stdout carries audit records, so the JVM's own messages go to stderr.
  echo -Xlog:disable -Xlog:all=warning:stderr -XX:+DisplayVMOutputToStderr
  echo -XX:+ExitOnOutOfMemoryError -XX:-UsePerfData -Dfile.encoding=UTF-8
  echo -XX:+UseSerialGC -Xms48m -Xmx192m
  if ((version >= 22)); then echo --enable-native-access=ALL-UNNAMED; fi
  if ((version >= 23)); then echo --sun-misc-unsafe-memory-access=allow; fi
  if ((version >= 25)); then
    echo -XX:+UseCompactObjectHeaders
    # No machine code in the cache: the node's processor may differ from the builder's.
    echo -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching
  fi
}

# The demo is the training run: real requests over TLS, one allowed and two denied.
train() {
  local record="-XX:DumpLoadedClassList=$work/trained"
  local create=(-Xshare:dump "-XX:SharedClassListFile=$work/trained"
    "-XX:SharedArchiveFile=$out/lib/postern.jsa")
  if ((version >= 25)); then
    record="-XX:AOTMode=record -XX:AOTConfiguration=$work/trained"
    create=(-XX:AOTMode=create "-XX:AOTConfiguration=$work/trained"
      "-XX:AOTCache=$out/lib/postern.aot")
  fi
  POSTERN=$out/bin/postern POSTERN_JAVA_OPTS=$record quietly "$checkout/bin/demo"
  quietly "$out/java/bin/java" "@$out/lib/jvm.options" "${create[@]}" -cp "$out/lib/postern.jar"
}

install -D -m 644 "$jar" "$out/lib/postern.jar"
install -D -m 755 "$checkout/deploy/launcher.sh" "$out/bin/postern"
install -D -m 755 "$checkout/deploy/firewall.sh" "$out/bin/postern-firewall"
install -D -m 755 "$checkout/deploy/wait.sh" "$out/bin/postern-wait"
jvm_options >"$out/lib/jvm.options"
link_java
unpack_native_libraries
train
chmod -R a+rX "$out"
# With this option, a cache that the JVM cannot use is an error and not just a slow start.
if ((version >= 25)); then strict=-XX:AOTMode=on; else strict=-Xshare:on; fi
POSTERN_JAVA_OPTS=$strict quietly "$out/bin/postern" --version
echo "Made $(<"$work/log") on Java $version in $out"
