# shellcheck shell=sh

# haproxy_uses FILE
haproxy_uses() {
  [ -e "$1" ] && [ "$(cat "$1")" = "$(cat /etc/haproxy/haproxy.cfg 2>/dev/null)" ]
}

haproxy_config_is_ours() {
  grep -qs '^# Written by sheerleg' /etc/haproxy/haproxy.cfg
}

# activate_haproxy_config FILE
activate_haproxy_config() {
  haproxy -c -f "$1" || fail "the host's HAProxy refuses $1, and keeps the configuration that it has" \
    'see the lines above; sheerleg needs HAProxy 1.8 or later, built with OpenSSL'
  if [ -e /etc/haproxy/haproxy.cfg ] && [ ! -e /etc/sheerleg/haproxy.cfg.original ] && ! haproxy_config_is_ours; then
    cp -p /etc/haproxy/haproxy.cfg /etc/sheerleg/haproxy.cfg.original
  fi
  put_file /etc/haproxy/haproxy.cfg 0644 "$(cat "$1")
"
}

# The old process serves its connections to their end.
reload_haproxy() {
  if systemctl --quiet is-active haproxy; then systemctl reload haproxy; fi
}

# haproxy_listens PORT...
haproxy_listens() (
  systemctl --quiet is-active haproxy || exit
  for port in "$@"; do
    listening_ports | grep -qx "$(printf %04X "$port")" || exit
  done
)

# wait_for_haproxy PORT...
wait_for_haproxy() (
  deadline=$(($(date +%s) + 60))
  until haproxy_listens "$@"; do
    if [ "$(date +%s)" -ge "$deadline" ]; then
      journalctl --unit=haproxy --lines=15 --no-pager --output=cat
      fail "HAProxy does not listen on $*" 'correct what the lines above name, then run "systemctl restart haproxy" there'
    fi
    sleep 0.2
  done
)

give_haproxy_back() {
  if systemctl cat haproxy >/dev/null 2>&1; then systemctl disable --now haproxy; fi
  if [ -e /etc/sheerleg/haproxy.cfg.original ]; then
    put_file /etc/haproxy/haproxy.cfg "$(stat -c %a /etc/sheerleg/haproxy.cfg.original)" \
      "$(cat /etc/sheerleg/haproxy.cfg.original)
"
  elif haproxy_config_is_ours; then
    remove_file /etc/haproxy/haproxy.cfg
  fi
}
