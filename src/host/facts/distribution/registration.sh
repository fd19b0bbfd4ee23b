# shellcheck shell=sh

# From the files that SUSEConnect leaves. Its own --status asks SUSE's server, and prints the registration code.
show_registration() {
  [ -d /etc/zypp ] || return 0
  if [ -s /etc/zypp/credentials.d/SCCcredentials ]; then echo 'flag registered'; fi
  if [ -x /usr/sbin/registercloudguest ]; then echo 'flag cloud-guest'; fi
  if systemctl list-jobs | grep -qF guestregister.service; then echo 'flag registering'; fi
  for file in /etc/products.d/*.prod; do
    if [ -e "$file" ]; then echo "product $(basename "$file" .prod)"; fi
  done
  # Only the aliases, since a URL may hold a token. The installer's medium is rarely still there.
  for file in /etc/zypp/repos.d/*.repo; do
    case $file in */sheerleg-*) continue ;; esac
    awk 'function end_section() { if (alias != "" && usable) print "repository", alias }
      /^\[/ { end_section(); alias = substr($0, 2, length($0) - 2); usable = 1 }
      /^enabled *= *0/ || /^baseurl *= *(cd|dvd):/ { usable = 0 }
      END { end_section() }' "$file"
  done
}
