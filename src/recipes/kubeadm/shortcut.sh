# shellcheck shell=sh

# A node-local balancer on loopback is left alone: what is sent there cannot be sent on.
endpoint_addresses() {
  getent ahosts "$1" | awk '$1 ~ /^[0-9.]+$/ && $1 !~ /^127\./ { print $1 }' | sort -u
}

# shortcut_leads HOST PORT TARGET
shortcut_leads() (
  iptables --wait --table nat --check OUTPUT --jump sheerleg-api 2>/dev/null || exit
  for address in $(endpoint_addresses "$1"); do
    iptables --wait --table nat --check sheerleg-api --destination "$address" --protocol tcp --dport "$2" \
      --jump DNAT --to-destination "$3" 2>/dev/null || exit
  done
)

# lay_shortcut HOST PORT TARGET: this host's new connections to HOST:PORT go to TARGET.
lay_shortcut() (
  # A cloud's new load balancer takes minutes to get its name.
  deadline=$(($(date +%s) + 420))
  until getent ahosts "$1" >/dev/null; do
    [ "$(date +%s)" -lt "$deadline" ] ||
      fail "the node cannot resolve $1, the API's name" "add the name to the nodes' DNS, or correct kubernetes.endpoint"
    sleep 2
  done
  {
    printf '%s\n' '*nat' ':sheerleg-api - [0:0]'
    for address in $(endpoint_addresses "$1"); do
      echo "-A sheerleg-api -d $address -p tcp --dport $2 -j DNAT --to-destination $3"
    done
    echo COMMIT
  } | iptables-restore --wait --noflush
  iptables --wait --table nat --check OUTPUT --jump sheerleg-api 2>/dev/null ||
    iptables --wait --table nat --insert OUTPUT --jump sheerleg-api
)
