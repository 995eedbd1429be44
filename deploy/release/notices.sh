# shellcheck shell=bash disable=SC2154
# Part of deploy/release.sh: what Postern is made of, from the files of Maven's profile `release`.

make_notices() {
  local file texts=proxy/app/target/release/licences
  {
    echo "Postern $version holds the libraries below. The licence and notice files of their jars follow the list."
    echo "The Java runtime's are in its folder java/legal, and those of the image's packages in /usr/share/doc."
    cat proxy/app/target/release/THIRD-PARTY.txt
    find "$texts" -type f -printf '%P\n' | LC_ALL=C sort | while read -r file; do
      printf '\n==== %s\n\n' "$file"
      cat "$texts/$file"
    done
  } >"$work/out/THIRD-PARTY-NOTICES.txt"
}

# make_sbom JAVA: Maven knows the libraries, but not the runtime.
make_sbom() {
  local java runtime
  java=$(sed -n 's/^JAVA_VERSION="\(.*\)"/\1/p' "$1/release")
  runtime="{\"type\": \"platform\", \"name\": \"openjdk\", \"version\": \"$java\", \"purl\": \"pkg:generic/openjdk@$java\"},"
  sed "/^  \"components\" : \[/a $runtime" proxy/app/target/release/bom.json >"$work/out/postern-$version.cdx.json"
  grep -q '"openjdk"' "$work/out/postern-$version.cdx.json" || fail "the SBOM has no list of components"
}
