# shellcheck shell=sh

# validate_kubeadm_config FILE: init and join only warn of a key that they do not know.
validate_kubeadm_config() (
  status=0
  printed=$(kubeadm config validate --config "$1" 2>&1) || status=$?
  echo "$printed"
  case $status:$printed in
    [!0]* | *'unknown field'*) fail 'kubeadm refuses its configuration' 'correct what the lines above name in kubernetes.configFile' ;;
  esac
)

# validate_join_config TEXT DISCOVERY: kubeadm wants the invitation to exist.
validate_join_config() (
  discovery=$2
  umask 077
  mkdir -p "${discovery%/*}"
  file=$(mktemp -p "${discovery%/*}")
  trap 'rm -f "$file" "$discovery"' EXIT
  : >"$discovery"
  printf '%s' "$1" >"$file"
  validate_kubeadm_config "$file"
)

# validate_feature_gates LIST: the kubelet reads its gates first, and then stops at the missing file.
validate_feature_gates() {
  if kubelet --feature-gates "$1" --config /dev/null/absent 2>&1 | grep -E 'unrecognized feature gate|cannot set feature gate'; then
    fail 'this release of Kubernetes refuses a feature gate' 'correct kubernetes.featureGates'
  fi
}

# After a failed init. Settings that are valid can still keep the API server from starting.
suspect_settings() {
  [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ] || exit 1
  find /var/log/pods -path '*/kube-system_kube-apiserver-*.log' -exec tail -q -n 3 {} + || true
  fail 'the control plane did not start with the settings that it was given' \
    'check kubernetes.featureGates and kubernetes.configFile; a gate may need its API in runtime-config'
}
