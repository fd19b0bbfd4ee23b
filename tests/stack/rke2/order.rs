//! Who waits for whom.

use sheerleg::host::Facts;

use super::{document, plan_of, three_servers};

/// For each node, the nodes that it waits for before it starts RKE2.
fn awaited(text: &str, members: &[&str]) -> [String; 4] {
    ["s-1", "s-2", "s-3", "a-1"].map(|node| {
        let plan = plan_of(text, node, |name, facts| facts.joined = members.contains(&name));
        let start = plan.iter().find(|planned| planned.step.id == sheerleg::recipes::NODE_IS_UP).unwrap();
        start.step.after.iter().map(|after| after.node.as_str()).collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn servers_join_one_at_a_time_and_agents_wait_only_for_the_first() {
    assert_eq!(awaited(&three_servers("", ""), &[]), ["", "s-1", "s-2", "s-1"]);
}

#[test]
fn servers_restart_one_at_a_time_before_any_agent_or_new_server() {
    let text = three_servers("endpoint: api.invalid", "");
    assert_eq!(awaited(&text, &["s-1", "s-2", "s-3", "a-1"]), ["", "s-1", "s-2", "s-3"]);
    assert_eq!(awaited(&text, &["s-2", "s-3", "a-1"]), ["s-3", "", "s-2", "s-3"]);
}

#[test]
fn only_nodes_that_join_wait_for_the_balancer() {
    let text = three_servers("", "- {name: lb, role: infra, os: sles-15, hosts: [lb.invalid]}");
    assert_eq!(awaited(&text, &[]), ["", "s-1 lb-1", "s-2 lb-1", "s-1 lb-1"]);
    let second = document(&plan_of(&text, "s-2", |_, _| {}), "kubernetes/config");
    assert_eq!([&second["server"], &second["tls-san"][0]], ["https://lb.invalid:9345", "lb.invalid"]);
}

#[test]
fn a_replaced_first_server_joins_and_keeps_its_config_afterwards() {
    let text = three_servers("endpoint: api.invalid", "");
    let config = |is_in: bool| {
        let adjust = |name: &str, facts: &mut Facts| {
            facts.joined = is_in || name != "s-1";
            facts.distribution.rke2.names_a_server = facts.joined;
        };
        document(&plan_of(&text, "s-1", adjust), "kubernetes/config")
    };
    assert_eq!(config(false)["server"], "https://api.invalid:9345");
    assert_eq!(config(true), config(false));
}
