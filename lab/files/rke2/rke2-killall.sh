#!/bin/sh
# As upstream's script of this name: ends RKE2 and its pods, and takes their mounts, links and rules away.
systemctl stop rke2-server rke2-agent

end_tree() {
    for child in $(pgrep --parent "$1"); do (end_tree "$child"); done
    kill -s KILL "$1"
}
for shim in $(pgrep --full '^/var/lib/rancher/rke2/.*bin/containerd-shim'); do (end_tree "$shim"); done

awk '$2 ~ "^(/run/k3s|/var/lib/kubelet/pods|/run/netns/cni-)" { print $2 }' /proc/self/mounts | sort -r | xargs -r umount
ip link delete cni0
iptables-save | grep -vE 'KUBE-|CNI-' | iptables-restore
rm -f /var/lib/rancher/rke2/agent/pod-manifests/*.yaml
