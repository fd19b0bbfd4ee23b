# shellcheck shell=sh

# print_pki FILE...: one line, for unpack_pki on another node.
print_pki() (
  cd /etc/kubernetes/pki || exit
  ls "$@" >/dev/null
  tar -c -f - "$@" | base64 -w 0
)

# unpack_pki LINE: printf is the shell's own, so no process has the keys in its arguments.
unpack_pki() {
  mkdir -p /etc/kubernetes/pki
  printf '%s' "$1" | base64 -d | tar -x -f - -C /etc/kubernetes/pki
  sync --file-system /etc/kubernetes/pki
}

# What every control plane must have the same of. With an external etcd, they are only its clients.
print_shared_pki() (
  set -- ca.crt ca.key sa.key sa.pub front-proxy-ca.crt front-proxy-ca.key
  if [ -e /etc/kubernetes/pki/etcd/ca.key ]; then
    set -- "$@" etcd/ca.crt etcd/ca.key
  else
    for file in etcd/ca.crt apiserver-etcd-client.crt apiserver-etcd-client.key; do
      if [ -e "/etc/kubernetes/pki/$file" ]; then set -- "$@" "$file"; fi
    done
  fi
  print_pki "$@"
)
