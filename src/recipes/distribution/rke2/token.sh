# shellcheck shell=sh

# A token goes only through the shell's own variables and printf, so it is in no process's arguments.

# The file's token, without the CA's hash and the user name of its long form. Empty if the file has none.
chosen_password() (
  eval "${SECRET_EXPORTS:-}"
  token=${CLUSTER_TOKEN:-}
  printf %s "${token#K10*::*:}"
)

# has_chosen_password FILE
has_chosen_password() (
  stored=$(cat "$1") chosen=$(chosen_password)
  [ -n "$stored" ] && { [ -z "$chosen" ] || [ "${stored#K10*::*:}" = "$chosen" ]; }
)

# put_token FILE, from standard input.
put_token() (
  mkdir -p "${1%/*}"
  umask 077
  cat >"$1.new"
  sync "$1.new"
  mv -f "$1.new" "$1"
)

refuse_another_token() {
  fail 'kubernetes.rke2.token is not the token of the cluster, whose data is encrypted with that one' \
    'put it back, or first change it with "rke2 token rotate" on the first server'
}

first_token_is_stored() {
  has_chosen_password "$1"
}

store_first_token() (
  in_use=/var/lib/rancher/rke2/server/token
  [ -n "$(chosen_password)" ] || fail 'kubernetes.rke2.token is empty' 'give it a value, or leave it out to have one made'
  if [ -s "$in_use" ] && ! has_chosen_password "$in_use"; then refuse_another_token; fi
  printf '%s\n' "$(chosen_password)" | put_token "$1"
)

# Until the node is in, the token that it has may be the reason why not.
join_token_is_stored() {
  rke2_has_joined && has_chosen_password "$1"
}

store_join_token() {
  printf '%s\n' "${JOIN_TOKEN:?}" | has_chosen_password - || refuse_another_token
  printf '%s\n' "$(printf %s "$JOIN_TOKEN")" | put_token "$1"
}
