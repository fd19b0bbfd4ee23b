//! `haproxy.cfg`, in directives that HAProxy has had since 1.8, which is EL 8's.

use super::frontends::{self, Frontend};
use crate::recipes::{Peer, Site};

const FEWEST_CONNECTIONS: usize = 4000;
const CONNECTIONS_OF_A_NODE: usize = 8;

const GLOBAL: [&str; 4] = [
    "log /dev/log daemon notice",
    "user haproxy",
    "group haproxy",
    // A reload takes the listening sockets over through this one, and so refuses nobody.
    "stats socket /var/lib/haproxy/stats mode 600 level admin expose-fd listeners",
];

const DEFAULTS: [&str; 13] = [
    "mode tcp",
    "log global",
    "option tcpka",
    "balance leastconn",
    // Until the checks have noticed, a connection that a dead node does not take goes to the next.
    "retries 3",
    "option redispatch 1",
    "timeout connect 2s",
    "timeout check 10s",
    // As long as the kubelet lets `kubectl exec` be silent.
    "timeout client 4h",
    "timeout server 4h",
    "timeout client-fin 30s",
    "timeout server-fin 30s",
    // Else a watch on a node that lost power would hang until its client gave up.
    "default-server inter 2s downinter 1s fall 3 rise 1 on-marked-down shutdown-sessions",
];

pub(super) fn text(site: &Site) -> String {
    let limit = format!("maxconn {}", FEWEST_CONNECTIONS.max(site.topology.peers().len() * CONNECTIONS_OF_A_NODE));
    let limited = |lines: &[&str]| lines.iter().copied().map(String::from).chain([limit.clone()]).collect();
    let mut sections = vec![section("global", limited(&GLOBAL)), section("defaults", limited(&DEFAULTS))];
    sections.extend(frontends::of(site.spec).iter().map(|frontend| listener(site, frontend)));
    sections.join("\n")
}

fn listener(site: &Site, frontend: &Frontend) -> String {
    let Frontend { name, port, to, health_path, .. } = *frontend;
    let mut lines = vec![format!("bind :{port}")];
    if let Some(path) = health_path {
        // A server that serves no anonymous request, as RKE2's, can only say that it is there.
        lines.extend([format!("option httpchk GET {path}"), "http-check expect rstatus ^(200|401)".into()]);
    }
    // The check sends nothing secret, and the clients' own TLS passes through unopened.
    let check = if health_path.is_some() { "check check-ssl verify none" } else { "check" };
    let server = |peer: &Peer| match peer.address {
        Some(address) => format!("server {} {address}:{port} {check}", peer.name),
        None => format!("# {} is added once it has an address.", peer.name),
    };
    lines.extend(site.topology.with_role(to).map(server));
    section(&format!("listen {name}"), lines)
}

fn section(heading: &str, lines: Vec<String>) -> String {
    lines.iter().fold(format!("{heading}\n"), |text, line| text + "    " + line + "\n")
}
