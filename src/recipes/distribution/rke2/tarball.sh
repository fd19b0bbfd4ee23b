# shellcheck shell=sh

# rke2_is_unpacked RELEASE UNIT
rke2_is_unpacked() {
  [ "$(rke2_release)" = "$1" ] && [ "$(systemctl show --property=LoadState --value "$2")" != not-found ]
}

# Upstream's choice. On SUSE /usr/local is a subvolume, which systemd cannot yet read as it boots.
new_rke2_prefix() {
  if mountpoint --quiet /usr/local || [ ! -w /usr/local ]; then echo /opt/rke2; else echo /usr/local; fi
}

# unpack_rke2 TARBALL_URL CHECKSUMS_URL: the program comes last, so that its version vouches for the rest.
unpack_rke2() (
  prefix=$(rke2_prefix) || prefix=$(new_rke2_prefix)
  stage=$prefix/.sheerleg-rke2
  rm -rf "$stage"
  trap 'rm -rf "$stage"' EXIT
  listed=$(curl --fail --silent --show-error --location --globoff --connect-timeout 20 --max-time 120 --url "$2")
  checksum=$(echo "$listed" | awk -v name="${1##*/}" '$2 == name { print $1; exit }')
  [ -n "$checksum" ] || fail "$2 has no checksum for ${1##*/}" 'check what the mirror serves there'
  download "$1" "$checksum" "$stage/rke2.tar.gz" 0600
  tar -x -z --no-same-owner -f "$stage/rke2.tar.gz" -C "$stage"

  units=$prefix/lib/systemd/system
  mkdir -p "$prefix/bin" "$prefix/share/rke2" "$units"
  cp "$stage"/share/rke2/* "$prefix/share/rke2/"
  cp "$stage"/lib/systemd/system/rke2-*.env "$units/"
  [ "$prefix" = /usr/local ] || units=/etc/systemd/system
  sed -i "s|/usr/local|$prefix|" "$stage"/lib/systemd/system/rke2-*.service "$stage/bin/rke2-uninstall.sh"
  cp "$stage"/lib/systemd/system/rke2-*.service "$units/"
  mv -f "$stage"/bin/rke2-*.sh "$prefix/bin/"
  sync --file-system "$stage"
  mv -f "$stage/bin/rke2" "$prefix/bin/"
  if command -v restorecon >/dev/null; then restorecon -R "$units"/rke2-* "$prefix"/bin/rke2* "$prefix/share/rke2"; fi
  systemctl daemon-reload
)
