# shellcheck shell=sh

# Not upstream's rke2-uninstall.sh, which also deletes /etc/cni and /opt/cni/bin, whoever's they are.
leave_rke2() {
  for unit in rke2-server rke2-agent; do systemctl disable --now "$unit" 2>/dev/null || true; done
  if prefix=$(rke2_prefix); then "$prefix/bin/rke2-killall.sh" >/dev/null 2>&1 || true; fi
  remove_operator_leftovers
  for directory in /run/k3s /var/lib/kubelet /var/lib/rancher/rke2; do remove_rke2_data "$directory"; done
  remove_rke2_programs
  remove_rke2_settings
  for directory in /etc/rancher /var/lib/rancher; do rmdir "$directory" 2>/dev/null || true; done
}

# The GPU Operator's pods were killed before they could tidy up, and a later RKE2 would prefer this toolkit to the host's.
remove_operator_leftovers() {
  if grep -q ' /run/nvidia/driver ' /proc/self/mounts; then
    for module in nvidia_peermem nvidia_drm nvidia_modeset nvidia_uvm nvidia; do rmmod "$module" 2>/dev/null || true; done
    umount --lazy --recursive /run/nvidia/driver
  fi
  if grep -qs /usr/local/nvidia /etc/containerd/conf.d/99-nvidia.toml; then rm /etc/containerd/conf.d/99-nvidia.toml; fi
  rm -rf /usr/local/nvidia/toolkit /run/nvidia/validations /run/nvidia/nvidia-driver.state
}

mounts_under() {
  awk -v top="$(readlink -f "$1")/" 'index($2, top) == 1 { print $2 }' /proc/self/mounts | sort -r
}

# A pod's volume that is still mounted is someone's data. The directory itself may be a disk of its own.
remove_rke2_data() {
  [ -d "$1" ] || return 0
  mounts_under "$1" | while IFS= read -r mount; do umount "$(printf %b "$mount")" || true; done
  [ -z "$(mounts_under "$1")" ] || fail "$(mounts_under "$1" | head -n 1) is still mounted, so $1 is not deleted" \
    'stop what uses it, and run "sheerleg down" again'
  find "$1/" -mindepth 1 -delete
  rmdir "$1" 2>/dev/null || true
}

remove_rke2_programs() {
  packages=$(rpm --query --queryformat '%{NAME}\n' rke2-server rke2-agent rke2-common rke2-selinux 2>/dev/null | grep -v ' ') || true
  # shellcheck disable=SC2086
  if [ -n "$packages" ]; then rpm --erase $packages; fi
  if grep -qs 'rke2-' /etc/zypp/locks; then
    ZYPP_LOCK_TIMEOUT=300 zypper --non-interactive --no-refresh removelock rke2-server rke2-agent rke2-common
  fi
  for prefix in /usr/local /opt/rke2; do
    for file in bin/rke2-killall.sh bin/rke2-uninstall.sh share/rke2 .sheerleg-rke2 bin/rke2; do
      if [ -e "$prefix/$file" ]; then rm -r "${prefix:?}/$file"; fi
    done
    rm -f "$prefix"/lib/systemd/system/rke2-server.* "$prefix"/lib/systemd/system/rke2-agent.*
  done
  if [ -d /opt/rke2 ]; then find /opt/rke2 -depth -type d -empty -delete; fi
  rm -f /etc/systemd/system/rke2-server.service /etc/systemd/system/rke2-agent.service \
    /etc/yum.repos.d/sheerleg-rke2*.repo /etc/zypp/repos.d/sheerleg-rke2*.repo /etc/pki/rpm-gpg/sheerleg-rke2*.asc
  systemctl daemon-reload
  systemctl reset-failed rke2-server rke2-agent 2>/dev/null || true
}

remove_rke2_settings() {
  rm -rf /etc/rancher/rke2 /etc/rancher/node /etc/sysctl.d/zz-sheerleg-rke2-cis.conf /var/lib/calico /run/flannel \
    /var/lib/cni/flannel /var/lib/cni/networks/k8s-pod-network /var/lib/cni/networks/cbr0 /var/log/pods /var/log/containers
  for file in 10-canal.conflist 10-calico.conflist calico-kubeconfig 10-flannel.conflist 05-cilium.conflist; do
    rm -f "/etc/cni/net.d/$file"
  done
  if [ -e /etc/fapolicyd/rules.d/80-sheerleg-rke2.rules ]; then
    rm /etc/fapolicyd/rules.d/80-sheerleg-rke2.rules
    fagenrules --load
    systemctl try-restart fapolicyd
  fi
  # The bridge's rules. rke2-killall.sh has taken Kubernetes' own.
  if rules=$(iptables-save 2>/dev/null) && echo "$rules" | grep -q sheerleg; then
    printf '%s\n' "$rules" | grep -v sheerleg | iptables-restore
  fi
}
