# shellcheck shell=bash disable=SC2154
# Part of deploy/release.sh: the OCI image. Its base is unpacked from packages of this machine's
# distribution, and none of them is run, so any processor's can be made.

# unpack_base FOLDER PROCESSOR
unpack_base() {
  local root=$1 apt=$work/apt package folder
  mkdir -p "$apt"/{lists,archives}/partial "$root"/{usr/{bin,sbin,lib,lib64},var/lib/dpkg}
  touch "$apt/status"
  local options=(-qq -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update >&2
  apt-get "${options[@]}" install -y --download-only --no-install-recommends \
    base-files bash ca-certificates coreutils dash libstdc++6 nftables util-linux zlib1g >&2
  for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$root/$folder"; done
  for package in "$apt"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -xp -C "$root" --keep-directory-symlink --exclude={./usr/share/{man,info,locale},'changelog*'}
    # For vulnerability scanners.
    { dpkg-deb --field "$package" && printf 'Status: install ok installed\n\n'; } >>"$root/var/lib/dpkg/status"
  done
  rm -r "$apt"
  # What the packages' scripts would have done.
  cat "$root"/usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
  printf '%s\n' root:x:0:0::/root:/bin/bash postern:x:7471:7471::/var/lib/postern:/bin/false >"$root/etc/passwd"
  printf '%s\n' root:x:0: postern:x:7471: >"$root/etc/group"
}

digest() { echo "sha256:$(sha256sum | cut -d' ' -f1)"; }

# blob TYPE: stores stdin, and prints the fields of its descriptor.
blob() {
  local name
  name=$(tee "$work/blob" | digest)
  echo "\"mediaType\": \"application/vnd.oci.image.$1\", \"digest\": \"$name\", \"size\": $(wc -c <"$work/blob")"
  mv "$work/blob" "$work/oci/blobs/${name/://}"
}

# make_image RUNTIME PROCESSOR
make_image() {
  local base=$work/base layer layers='' contents='' config manifest
  mkdir -p "$work/oci/blobs/sha256"
  unpack_base "$base" "$2"
  pack -C "$base" --mtime="@$SOURCE_DATE_EPOCH" -cf "$work/base.tar" .
  mkdir "$base/var/lib/postern"
  pack -C "$base" --owner=7471 --group=7471 -rf "$work/base.tar" ./var/lib/postern
  pack -C "$1" --transform='s,^\.,./opt/postern,S' -cf "$work/postern.tar" .
  for layer in "$work"/{base,postern}.tar; do
    contents+=",\"$(digest <"$layer")\""
    layers+=",{$(gzip -n <"$layer" | blob layer.v1.tar+gzip)}"
  done
  config=$(
    blob config.v1+json <<JSON
{"architecture": "$2", "os": "linux", "created": "$(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)",
 "config": {"User": "7471:7471", "Env": ["PATH=/opt/postern/bin:/usr/sbin:/usr/bin"],
  "Entrypoint": ["/opt/postern/bin/postern"], "Cmd": ["--help"],
  "Labels": {"org.opencontainers.image.version": "$version", "org.opencontainers.image.licenses": "Apache-2.0"}},
 "rootfs": {"type": "layers", "diff_ids": [${contents#,}]}}
JSON
  )
  manifest=$(
    blob manifest.v1+json <<JSON
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": {$config}, "layers": [${layers#,}]}
JSON
  )
  echo '{"imageLayoutVersion": "1.0.0"}' >"$work/oci/oci-layout"
  cat >"$work/oci/index.json" <<JSON
{"schemaVersion": 2, "manifests": [{$manifest, "platform": {"architecture": "$2", "os": "linux"},
 "annotations": {"org.opencontainers.image.ref.name": "postern:$version"}}]}
JSON
  pack -C "$work/oci" -cf "$work/out/postern-$version-image-$2.oci.tar" oci-layout index.json blobs
  rm -r "$work/oci" "$base" "$work"/{base,postern}.tar
}
