# shellcheck shell=sh

# make_etcd_authority CONFIG
make_etcd_authority() {
  rm -f /etc/kubernetes/pki/etcd/ca.crt /etc/kubernetes/pki/etcd/ca.key
  kubeadm init phase certs etcd-ca --config "$1"
  sync --file-system /etc/kubernetes/pki
}

etcd_is_laid_out() (
  for name in etcd/server etcd/peer etcd/healthcheck-client apiserver-etcd-client; do
    [ -s "/etc/kubernetes/pki/$name.crt" ] && [ -s "/etc/kubernetes/pki/$name.key" ] || exit
  done
  [ -s /etc/kubernetes/manifests/etcd.yaml ]
)

# lay_out_etcd CONFIG: the manifest is last, since the kubelet starts etcd as soon as it is there.
lay_out_etcd() (
  for name in etcd/server etcd/peer etcd/healthcheck-client apiserver-etcd-client; do
    rm -f "/etc/kubernetes/pki/$name.crt" "/etc/kubernetes/pki/$name.key"
    kubeadm init phase certs "$(echo "$name" | tr / -)" --config "$1"
  done
  sync --file-system /etc/kubernetes/pki
  kubeadm init phase etcd local --config "$1"
)

wait_for_etcd() (
  deadline=$(($(date +%s) + 420))
  until etcd_is_healthy; do
    if [ "$(date +%s)" -ge "$deadline" ]; then
      find /var/log/pods -path '*/kube-system_etcd-*.log' -exec tail -n 8 {} + 2>/dev/null | grep . ||
        journalctl --unit=kubelet --lines=15 --no-pager --output=cat
      fail 'etcd has not started, or reaches too few of its members' \
        'check that the node can pull images, that most etcd nodes run, and that port 2380 is open between them'
    fi
    sleep 0.5
  done
)
