# shellcheck shell=sh

cloud_setup_is_off() {
  for unit in nm-cloud-setup.service nm-cloud-setup.timer; do
    [ "$(systemctl is-enabled "$unit" 2>/dev/null)" != enabled ] || return 1
  done
}

switch_cloud_setup_off() {
  systemctl disable --now nm-cloud-setup.service nm-cloud-setup.timer
}

# RKE2 reads these files alone, so an account from a directory service will not do.
etcd_user_exists() {
  grep -q '^etcd:' /etc/passwd && grep -q '^etcd:' /etc/group
}

add_etcd_user() {
  grep -q '^etcd:' /etc/group || groupadd --system etcd
  grep -q '^etcd:' /etc/passwd ||
    useradd --system --gid etcd --no-create-home --shell /sbin/nologin --comment 'etcd user' etcd
}

shipped_cis_sysctls() {
  cat "$(rke2_prefix)/share/rke2/rke2-cis-sysctl.conf"
}

# unmet_sysctls FILE: "PATH VALUE" for each of its settings that the kernel has otherwise.
unmet_sysctls() {
  sed -n 's/^\([a-z_.]*\) *= *\(.*\)/\1 \2/p' "$1" | while read -r key value; do
    path=/proc/sys/$(echo "$key" | tr . /)
    [ "$(cat "$path")" = "$value" ] || echo "$path $value"
  done
}

cis_sysctls_are_set() {
  [ -s "$1" ] && [ "$(shipped_cis_sysctls)" = "$(cat "$1")" ] && [ -z "$(unmet_sysctls "$1")" ]
}

# set_cis_sysctls FILE own|shared: one by one, since to apply every file would undo what a pod network has set.
set_cis_sysctls() (
  unmet=$(shipped_cis_sysctls | unmet_sysctls -)
  if [ -n "$unmet" ] && [ "$2" = shared ]; then
    fail "the CIS profile needs kernel settings that a container must not change: $(echo "$unmet" | paste -s -d , -)" \
      "set them on the container's machine, or set kubernetes.rke2.cis to false"
  fi
  mkdir -p "${1%/*}"
  shipped_cis_sysctls >"$1"
  unmet_sysctls "$1" | while read -r path value; do echo "$value" >"$path"; done
)
