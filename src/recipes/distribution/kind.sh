# shellcheck shell=sh

# A host belongs to one cluster, so kind's name for it is always `sheerleg`.

in_kind_node() {
  docker exec sheerleg-control-plane "$@"
}

kind_node_exists() {
  [ ! -e /etc/sheerleg/kind/unfinished ] && systemctl --quiet is-active docker &&
    docker container inspect sheerleg-control-plane >/dev/null 2>&1
}

create_kind_cluster() (
  # A Docker that does not answer must not pass for one that has no node.
  containers=$(docker container ls --all --format '{{.Names}}')
  if echo "$containers" | grep -qx sheerleg-control-plane; then
    [ -e /etc/sheerleg/kind/unfinished ] || exit 0
    delete_kind_cluster
  fi
  mkdir -p /etc/sheerleg/kind/certs.d
  touch /etc/sheerleg/kind/unfinished
  kind create cluster --config "$1" --kubeconfig /etc/sheerleg/kind/kubeconfig
  rm /etc/sheerleg/kind/unfinished
  sync /etc/sheerleg/kind
)

delete_kind_cluster() {
  kind delete cluster --name sheerleg --kubeconfig /etc/sheerleg/kind/kubeconfig
}

kind_is_up() {
  kind_node_exists && in_kind_node kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s get --raw /readyz
}

start_kind_node() (
  docker container ls --all --filter label=io.x-k8s.kind.cluster=sheerleg --format '{{.Names}}' | xargs docker start
  deadline=$(($(date +%s) + 300))
  until kind_is_up >/dev/null 2>&1; do
    [ "$(date +%s)" -lt "$deadline" ] ||
      fail "the API in kind's node does not answer" 'read the logs that this collects: kind export logs --name sheerleg'
    sleep 1
  done
)

volume_mounts_select_gpus() {
  grep -qsE '^accept-nvidia-visible-devices-as-volume-mounts *= *true' /etc/nvidia-container-runtime/config.toml
}

# Prints each file of the host's toolkit, and its place in the node.
toolkit_for_kind() (
  for name in nvidia-container-runtime nvidia-container-runtime-hook nvidia-container-cli nvidia-ctk nvidia-cdi-hook; do
    if [ -e "/usr/bin/$name" ]; then echo "/usr/bin/$name /usr/bin/$name"; fi
  done
  ldconfig -p | awk '$1 ~ /^libnvidia-container(-go)?\.so\.1$/ && !seen[$1]++ { print $NF, "/usr/local/lib/" $1 }'
)

kind_has_toolkit() {
  kind_node_exists && in_kind_node test -e /etc/systemd/system/containerd.service.d/sheerleg-gpus.conf &&
    toolkit_for_kind | while read -r outside inside; do
      [ "$(in_kind_node sha256sum "$inside" | cut -c -64)" = "$(sha256sum "$outside" | cut -c -64)" ] || exit
    done
}

# The node gets the host's toolkit, which is already pinned and verified, and needs no way to a repository.
copy_toolkit_to_kind() {
  docker start sheerleg-control-plane
  in_kind_node test -e /dev/nvidiactl ||
    fail "Docker did not give kind's node the GPUs" "see that nvidia is Docker's default runtime, then: sheerleg down, and up"
  toolkit_for_kind | while read -r outside inside; do
    docker cp --follow-link "$outside" "sheerleg-control-plane:$inside"
  done
  in_kind_node ldconfig
  # The toolkit hides the driver's files in /proc from a container, and the toolkit inside needs them.
  in_kind_node sh -ec 'umount -R /proc/driver/nvidia 2>/dev/null || true
    mkdir -p /etc/systemd/system/containerd.service.d
    printf "[Service]\nExecStartPre=-/bin/umount -R /proc/driver/nvidia\n" \
      >/etc/systemd/system/containerd.service.d/sheerleg-gpus.conf'
}

leave_kind() {
  if [ -e /etc/sheerleg/kind ] && command -v kind >/dev/null; then
    systemctl start docker
    delete_kind_cluster
  fi
}
