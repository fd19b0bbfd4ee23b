# Stands in for RKE2: it takes the same files and answers at the same ports, and runs the lab's real
# containerd, kubelet, etcd and control plane. The files of this directory are joined into one program.
# This one reads the settings. Unlike RKE2, which skips a key that it does not know, it refuses one.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
ETC=/etc/rancher/rke2
DATA=/var/lib/rancher/rke2
declare -A SETTINGS

log() {
    echo "time=\"$(date -u +%FT%TZ)\" level=$1 msg=\"$2\"" >&2
}

fatal() {
    log fatal "$1"
    exit 1
}

# The keys that it acts on, and some that are harmless without effect. All are flags of the real one.
KEYS_OF_AGENTS='token token-file server node-name node-ip node-label node-taint profile selinux default-runtime
    kubelet-arg kube-proxy-arg debug protect-kernel-defaults'
KEYS_OF_SERVERS="$KEYS_OF_AGENTS tls-san cluster-cidr service-cidr cni disable write-kubeconfig-mode
    kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg etcd-snapshot-retention"

unquoted() {
    local value=$1
    [[ ! $value =~ ^\"(.*)\"$ && ! $value =~ ^\'(.*)\'$ ]] || value=${BASH_REMATCH[1]}
    echo "$value"
}

# read_settings KEYS: block-style YAML of values and lists. A list's entries are kept one a line.
read_settings() {
    local file line key=''
    for file in "$ETC/config.yaml" "$ETC"/config.yaml.d/*.yaml; do
        [ -f "$file" ] || continue
        while IFS= read -r line; do
            if [[ $line =~ ^(#|$) ]]; then
                continue
            elif [[ $line =~ ^([a-z0-9-]+):\ *(.*)$ ]]; then
                key=${BASH_REMATCH[1]}
                SETTINGS[$key]=$(unquoted "${BASH_REMATCH[2]}")
                grep -qE "(^| )$key( |$)" <<<"$1" || fatal "flag provided but not defined: -$key"
            elif [[ -n $key && $line =~ ^\ *-\ (.*)$ ]]; then
                SETTINGS[$key]+=${SETTINGS[$key]:+$'\n'}$(unquoted "${BASH_REMATCH[1]}")
            else
                fatal "$file: cannot read the line: $line"
            fi
        done <"$file"
    done
    NODE=${SETTINGS[node-name]:-$(uname -n)}
    NODE_IP=${SETTINGS[node-ip]:-$(hostname -I | cut -d ' ' -f 1)}
    TOKEN=${SETTINGS[token]:-}
    if [ -n "${SETTINGS[token-file]:-}" ]; then
        TOKEN=$(cat "${SETTINGS[token-file]}") || fatal "cannot read ${SETTINGS[token-file]}"
    fi
}

# entries KEY
entries() {
    [ -z "${SETTINGS[$1]:-}" ] || echo "${SETTINGS[$1]}"
}

# check_profile server|agent
check_profile() {
    local pair found
    case ${SETTINGS[profile]:-} in
    '') return ;;
    cis) ;;
    *) fatal 'invalid value provided for --profile flag' ;;
    esac
    for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
        found=$(<"/proc/sys/${pair%=*}")
        [ "$found" = "${pair#*=}" ] || fatal "invalid kernel parameter value ${pair%=*}=$found - expected ${pair#*=}"
    done
    [ "$1" = agent ] || grep -q ^etcd: /etc/passwd || fatal 'missing required: user: unknown user etcd'
    [ "$1" = agent ] || grep -q ^etcd: /etc/group || fatal 'missing required: group: unknown group etcd'
}

# "REGISTRY URL" for each mirror in registries.yaml.
mirror_endpoints() {
    [ -f $ETC/registries.yaml ] || return 0
    tr -d "\"'" <$ETC/registries.yaml | awk '/^[a-z]/ { section = $1 }
        section == "mirrors:" && /^  [^ -]/ { registry = substr($1, 1, length($1) - 1) }
        section == "mirrors:" && $1 == "-" { print registry, $2 }'
}

# mirror_ca URL: the ca_file that registries.yaml has for that host.
mirror_ca() {
    local host=${1#*://}
    tr -d "\"'" <$ETC/registries.yaml | awk -v wanted="${host%%/*}:" '/^[a-z]/ { section = $1 } /^  [^ -]/ { host = $1 }
        section == "configs:" && host == wanted && $1 == "ca_file:" { print $2 }'
}
