# shellcheck shell=bash disable=SC2154
# Part of deploy/release.sh: the archive and the Debian package. Each takes a runtime and its processor.

make_archive() {
  local top=postern-$version
  mkdir -p "$work/archive"
  cp -al "$1" "$work/archive/$top"
  install -D -m 644 "$work/completion.bash" "$work/archive/$top/share/bash-completion/completions/postern"
  pack -C "$work/archive" -czf "$work/out/$top-linux-$2.tar.gz" "$top"
  rm -r "$work/archive"
}

make_deb() {
  local root=$work/deb
  mkdir -p "$root"/{DEBIAN,usr/bin,usr/lib}
  cp -al "$1" "$root/usr/lib/postern"
  ln -s ../lib/postern/bin/postern "$root/usr/bin/postern"
  install -D -m 644 "$work/completion.bash" "$root/usr/share/bash-completion/completions/postern"
  install -D -m 644 LICENSE "$root/usr/share/doc/postern/copyright"
  install -D -m 644 -t "$root/usr/lib/systemd/system" deploy/debian/postern.service
  install -D -m 644 -t "$root/etc/postern" deploy/debian/*.yaml
  install -m 755 -t "$root/DEBIAN" deploy/debian/{postinst,prerm}
  (cd "$root" && printf '/%s\n' etc/postern/*) >"$root/DEBIAN/conffiles"
  # To dpkg, a version with a tilde comes before the same one without.
  sed "s/@VERSION@/${version/-/\~}/; s/@PROCESSOR@/$2/; s/@KIB@/$(du -sk "$root" | cut -f1)/" \
    deploy/debian/control >"$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/out/postern_${version}_$2.deb" >/dev/null
  rm -r "$root"
}
