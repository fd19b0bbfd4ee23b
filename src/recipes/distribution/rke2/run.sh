# shellcheck shell=sh

# RKE2 writes containerd's config at each start, with a handler for each runtime that it then finds.
rke2_has_runtime() {
  [ -z "$1" ] || grep -qs "$1-container-runtime" /var/lib/rancher/rke2/agent/etc/containerd/config.toml
}

# rke2_is_up UNIT RUNTIME
rke2_is_up() {
  rke2_has_joined && systemctl --quiet is-active "$1" && systemctl --quiet is-enabled "$1" && rke2_has_runtime "$2"
}

rke2_server_runs() {
  systemctl is-active rke2-server | grep -qx 'active\|activating'
}

wake_rke2_server() {
  systemctl unmask rke2-server
  systemctl start --no-block rke2-server
}

# wait_for_supervisor URL: nothing is sent but a greeting, which ends at a certificate that is not yet trusted.
wait_for_supervisor() (
  deadline=$(($(date +%s) + 300))
  while :; do
    status=0
    said=$(curl --silent --show-error --globoff --noproxy '*' --max-time 5 --url "$1/ping" 2>&1) || status=$?
    case $status in 0 | 51 | 60) exit 0 ;; esac
    if [ "$(date +%s)" -ge "$deadline" ]; then
      echo "$said"
      fail "no RKE2 server answers at $1" \
        'open port 9345 to the servers; a load balancer at kubernetes.endpoint must pass it on, as it does 6443'
    fi
    sleep 1
  done
)

# rke2_kubectl KUBECONFIG ARGUMENT...
rke2_kubectl() {
  /var/lib/rancher/rke2/bin/kubectl --cache-dir /run/sheerleg/kubectl --request-timeout 10s --kubeconfig "$@" \
    >/dev/null 2>&1
}

# rke2_serves UNIT NODE: a server's own API is ready and the controllers run, and the node is registered.
rke2_serves() {
  systemctl --quiet is-active "$1" || return
  if [ "$1" = rke2-server ]; then
    rke2_kubectl /etc/rancher/rke2/rke2.yaml get --raw /readyz || return
    rke2_kubectl /etc/rancher/rke2/rke2.yaml get --raw /api/v1/namespaces/kube-system/serviceaccounts/default || return
  fi
  rke2_kubectl /var/lib/rancher/rke2/agent/kubelet.kubeconfig get --raw "/api/v1/nodes/$2"
}

# rke2_faults UNIT SINCE: the lines with which it has given up, or will go on trying in vain.
# A server's responses are about other nodes.
rke2_faults() {
  journalctl --quiet --no-pager --output=cat --unit="$1" --since="@$2" |
    grep -E 'level=fatal|token CA hash does not match|not authorized|Node password rejected' |
    grep -vF ' response to ' || true
}

# explain_rke2 UNIT SINCE
explain_rke2() (
  faults=$(rke2_faults "$@" | tail -n 3)
  if [ -n "$faults" ]; then echo "$faults"; else journalctl --no-pager --output=cat --unit="$1" --lines=15; fi
  case $faults in
    *'token CA hash'* | *'not authorized'* | *'different token'*)
      fail "the server refuses this node's token" \
        'check that kubernetes.endpoint leads to this cluster, and that no file in config.yaml.d sets a token'
      ;;
    *'Node password rejected'* | *'duplicate node name'*)
      fail 'the cluster knows another machine by this name' \
        'remove that one with "kubectl delete node", or give this host another name'
      ;;
    *'runtime image'*)
      fail "RKE2's images cannot be pulled" 'let the node reach docker.io, or name a mirror of it in mirrors.registries'
      ;;
    *'address already in use'*) fail 'a port that RKE2 needs is in use' 'stop the program that "ss -ltnp" shows on it' ;;
    ?*) fail "$1 stops with the error above" 'correct it; if it names a setting, look in kubernetes.rke2' ;;
    *)
      fail "$1 did not become ready in time" \
        'run "sheerleg diagnose"; images that cannot be pulled and closed ports between the servers are the usual causes'
      ;;
  esac
)

# start_rke2 UNIT RUNTIME NODE: starts or restarts it, which leaves the pods running. Its unit has no time limit.
start_rke2() (
  if ! rke2_has_joined; then
    touch /etc/rancher/rke2/.unfinished
    sync /etc/rancher/rke2
  fi
  if [ "$(systemctl show --property=NeedDaemonReload --value "$1")" = yes ]; then systemctl daemon-reload; fi
  systemctl --quiet is-enabled "$1" || { systemctl unmask "$1" && systemctl enable "$1"; }
  systemctl stop "$1"
  systemctl reset-failed "$1" 2>/dev/null || true
  began=$(date +%s)
  systemctl start --no-block "$1"
  until rke2_serves "$1" "$3"; do
    # It may fail once or twice on its way up.
    if [ "$(rke2_faults "$1" "$began" | wc -l)" -ge 4 ] || [ "$(date +%s)" -ge $((began + 1200)) ]; then
      explain_rke2 "$1" "$began"
    fi
    sleep 1
  done
  rm -f /etc/rancher/rke2/.unfinished
  sync /etc/rancher/rke2
  rke2_has_runtime "$2" || fail "RKE2's containerd has no handler for $2-container-runtime" \
    "have the unit's PATH include /usr/bin, and a template in /var/lib/rancher/rke2/agent/etc/containerd extend the base one"
)
