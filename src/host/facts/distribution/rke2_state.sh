# shellcheck shell=sh

# Where it is installed: by its RPMs, or from its tarball. It fails if nowhere.
rke2_prefix() {
  for candidate in /usr /usr/local /opt/rke2; do
    if [ -x "$candidate/bin/rke2" ]; then echo "$candidate" && return; fi
  done
  return 1
}

rke2_release() (
  prefix=$(rke2_prefix) && "$prefix/bin/rke2" --version | awk 'NR == 1 { print $3 }'
)

# A unit that runs counts too, since someone else's may keep its data elsewhere.
rke2_has_joined() {
  [ ! -e /etc/rancher/rke2/.unfinished ] && {
    [ -e /var/lib/rancher/rke2/agent/kubelet.kubeconfig ] || [ -e /var/lib/rancher/rke2/server/db ] ||
      systemctl --quiet is-active rke2-server rke2-agent
  }
}
