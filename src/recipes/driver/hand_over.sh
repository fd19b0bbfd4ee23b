# shellcheck shell=sh

# Takes the host's driver away, for the GPU Operator's. From the first change until the
# modules are unloaded, /var/lib/sheerleg/driver-leaving says that this is under way.

# check_driver_is_removable rpm|dpkg: changes nothing.
check_driver_is_removable() (
  packages=$(list_present_packages | as_driver_listing)
  [ -n "$packages" ] || exit 0
  if [ "$1" = dpkg ]; then
    echo "$packages" | cut -d ' ' -f 1 | sort -u | xargs dpkg --dry-run --force-hold --remove
  else
    echo "$packages" | awk '{ print $1 "-" $3 }' | sort -u | xargs rpm --erase --allmatches --test
  fi || fail 'other packages need those of the driver' 'remove the packages that are named above, and run sheerleg up again'
)

# remove_host_driver RUNFILE
remove_host_driver() (
  mkdir -p /var/lib/sheerleg
  touch /var/lib/sheerleg/driver-leaving
  disable_units nvidia-persistenced.service nvidia-fabricmanager.service
  make_way_for_driver "$(list_present_packages | as_driver_listing)" ''
  if command -v nvidia-uninstall >/dev/null; then nvidia-uninstall --silent; fi
  remove_source_modules
  rm -f "$1" "$1.installed" /etc/apt/preferences.d/sheerleg-nvidia /etc/modules-load.d/sheerleg-nvidia.conf
  if grep -qs 'Written by sheerleg' /etc/systemd/system/nvidia-persistenced.service; then
    rm /etc/systemd/system/nvidia-persistenced.service
  fi
  if library=$(driver_library); then
    fail "$library is still there, and no package or runfile of the driver owns it" \
      "remove the driver's remaining files, and run sheerleg up again"
  fi
  depmod -a "$(uname -r)"
  drop_driver_from_initramfs
)

drop_driver_from_initramfs() {
  if lsinitramfs "/boot/initrd.img-$(uname -r)" 2>/dev/null | grep -q '/nvidia\.ko'; then
    update-initramfs -u -k all
  elif lsinitrd 2>/dev/null | grep -q '/nvidia\.ko'; then
    dracut --force --regenerate-all
  fi
}

stop_describing_gpus() {
  disable_units nvidia-cdi-refresh.path nvidia-cdi-refresh.service sheerleg-cdi-refresh.path sheerleg-cdi-refresh.service
  rm -f /etc/systemd/system/sheerleg-cdi-refresh.path /etc/systemd/system/sheerleg-cdi-refresh.service
}

# disable_units UNIT...: those that the host has.
disable_units() (
  for unit in "$@"; do
    if systemctl --quiet is-enabled "$unit" 2>/dev/null; then systemctl disable "$unit"; fi
    if systemctl --quiet is-active "$unit"; then systemctl stop "$unit"; fi
  done
)
