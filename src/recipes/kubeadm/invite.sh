# shellcheck shell=sh

# print_invitation SERVER: a kubeconfig with the cluster's CA and a new, short-lived token.
print_invitation() (
  printed=$(kubeadm token create --kubeconfig /etc/kubernetes/admin.conf --ttl 30m --description sheerleg 2>&1) || {
    echo "$printed"
    exit 1
  }
  printf '{"apiVersion": "v1", "kind": "Config", "current-context": "join",
    "contexts": [{"name": "join", "context": {"cluster": "join", "user": "join"}}],
    "clusters": [{"name": "join", "cluster": {"server": "%s", "certificate-authority-data": "%s"}}],
    "users": [{"name": "join", "user": {"token": "%s"}}]}' \
    "$1" "$(base64 -w 0 /etc/kubernetes/pki/ca.crt)" "$(echo "$printed" | grep -xE '[a-z0-9]{6}\.[a-z0-9]{16}')"
)
