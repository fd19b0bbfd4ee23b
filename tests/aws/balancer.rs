//! The load balancer before several control planes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

/// Its rules and its targets fit the instances as they are now.
#[track_caller]
fn assert_in_step(user: &User, last_port: u16) {
    let instances = user.all("instance");
    let nodes =
        instances.iter().map(|instance| format!("{}/32", text(&instance["ipAddress"]))).chain(["a group".into()]);
    let rules =
        nodes.map(|source| format!("6443-{last_port} from {source}")).chain(["6443-6443 from 203.0.113.0/24".into()]);
    assert_eq!(BTreeSet::from_iter(user.rules("balancer")), rules.collect());
    let is_control_plane = |instance: &&Value| tag(instance, "sheerleg:part").unwrap().starts_with("cp-");
    let control_planes: Vec<&Value> = instances.iter().filter(is_control_plane).collect();
    let of_all = |list: &[&Value], pointer: &str| {
        BTreeSet::from_iter(list.iter().map(|item| item.pointer(pointer).unwrap().to_string()))
    };
    let balancer = &user.all("balancer")[0];
    assert!(
        of_all(&control_planes, "/subnetId")
            .is_subset(&of_all(&Vec::from_iter(items(&balancer["AvailabilityZones"])), "/SubnetId"))
    );
    for group in user.all("targets") {
        let health = user.aws(
            "elasticloadbalancing:DescribeTargetHealth",
            &format!("TargetGroupArn={}", text(&group["TargetGroupArn"])),
        );
        let targets = Vec::from_iter(items(&health["TargetHealthDescriptions"]));
        assert_eq!(of_all(&targets, "/Target/Id"), of_all(&control_planes, "/privateIpAddress"));
    }
    assert_eq!(user.planned(), [""; 0]);
}

#[test]
fn control_planes_span_zones_behind_a_balancer_that_hides_the_clients_address() {
    let user = User::with(BALANCED);
    let run = user.up();
    let attributes = run.params("ModifyTargetGroupAttributes")[0];
    assert_eq!(attributes["Attributes.member.1.Key"], "preserve_client_ip.enabled");
    assert_eq!(attributes["Attributes.member.1.Value"], "false");
    let balancer = &user.all("balancer")[0];
    assert_eq!((text(&balancer["Type"]), items(&balancer["AvailabilityZones"]).len()), ("network", 3));
    assert!(user.rules("nodes").contains(&"6443-6443 from a group".into()));
    mentions(&run.json()["billed"].to_string(), &["load balancer"]);
    assert_in_step(&user, 6443);
    assert_eq!(user.up().changes(), [""; 0]);

    // Its replacement lands in a zone that the balancer lacks.
    user.aws("ec2:TerminateInstances", &format!("InstanceId.1={}", user.id("cp-2")));
    user.set(json!({"full": {"m5.xlarge": ["us-west-2a", "us-west-2b", "us-west-2c"]}}));
    user.up();
    assert_in_step(&user, 6443);
}

#[test]
fn rke2s_supervisor_is_forwarded_for_the_nodes_alone_and_its_tunnels_keep_the_source_check() {
    let user = User::with(&BALANCED.replace("cni: none", "distribution: rke2"));
    let run = user.up();
    let ports: Vec<&str> = run.params("CreateListener").iter().map(|listener| text(&listener["Port"])).collect();
    assert_eq!(ports, ["6443", "9345"]);
    assert!(run.params("ModifyInstanceAttribute").is_empty());
    assert_in_step(&user, 9345);
}

#[test]
fn an_infra_node_takes_the_balancers_place() {
    let pools = "[{name: cp, count: 3}, {name: lb, role: infra}, {name: etcd, role: etcd, count: 3}]";
    let user = User::with(&format!("nodes: {pools}\nkubernetes: {{cni: none}}"));
    assert_eq!(user.up().logins.len(), 7);
    assert!(user.all("balancer").is_empty());
    let zones: BTreeSet<String> = (1..=3).map(|n| zone(&user.find("instance", &format!("etcd-{n}"))).into()).collect();
    assert_eq!(zones.len(), 3);
}
