//! A second `up`, after the file or the account has changed.

use crate::support::*;

#[test]
fn a_founded_cluster_is_refused_a_load_balancer_before_anything_is_launched() {
    let file = |count: u8| format!("nodes: [{{name: cp, count: {count}}}]\nkubernetes: {{cni: bridge}}");
    let user = User::with(&file(1));
    user.up();
    user.write("state/clusters/demo/kubeconfig", "as a finished `up` leaves it");
    user.file(ALLOWED, &file(3));
    user.refused(&["before the control planes", "the provider's load balancer"]);
    user.down();
}

#[test]
fn rules_tags_and_ttl_follow_the_file_and_other_peoples_tags_stay() {
    let user = User::new();
    user.file(&format!("{ALLOWED}, ttl: 8h, tags: {{team: ml, old: x}}"), BALANCED);
    user.up();
    assert_eq!(user.planned(), [""; 0]);
    let expires: jiff::Timestamp = tag(&user.find("instance", "w-1"), "sheerleg:expires").unwrap().parse().unwrap();
    assert!(expires > jiff::Timestamp::now());
    user.aws("ec2:CreateTags", &format!("ResourceId.1={}&Tag.1.Key=audit&Tag.1.Value=seen", user.id("w-1")));
    let group = text(&user.find("group", "nodes")["groupId"]).to_owned();
    user.aws(
        "ec2:AuthorizeSecurityGroupIngress",
        &format!("GroupId={group}&IpProtocol=tcp&FromPort=22&ToPort=22&CidrIp=0.0.0.0/0"),
    );

    user.file("allowFrom: [198.51.100.0/24], tags: {team: ops}", BALANCED);
    assert_eq!(
        user.planned(),
        ["aws/security-group/nodes update", "aws/security-group/balancer update", "aws/tags update"]
    );
    user.up();
    let rules = [user.rules("nodes"), user.rules("balancer")].concat().join("\n");
    assert!(
        rules.contains("22-22 from 198.51.100.0/24")
            && !rules.contains("203.0.113.0/24")
            && !rules.contains("0.0.0.0/0")
    );
    let instance = user.find("instance", "w-1");
    let tags = ["team", "old", "sheerleg:expires", "audit"].map(|key| tag(&instance, key));
    assert_eq!(tags, [Some("ops"), None, None, Some("seen")]);
    assert_eq!(user.planned(), [""; 0]);
}

#[test]
fn a_stopped_instance_is_started_and_a_reclaimed_one_is_replaced() {
    let user = User::with("nodes: [{name: cp}, {name: w, spot: true}]");
    user.up();
    let (stopped, reclaimed) = (user.id("cp-1"), user.id("w-1"));
    user.aws("ec2:StopInstances", &format!("InstanceId.1={stopped}"));
    user.aws("ec2:TerminateInstances", &format!("InstanceId.1={reclaimed}"));
    assert_eq!(user.planned(), ["machine/instance update", "machine/instance create"]);
    let run = user.up();
    assert_eq!(user.find("instance", "cp-1")["instanceState"]["name"], "running");
    assert_eq!(user.id("cp-1"), stopped);
    assert_ne!(user.id("w-1"), reclaimed);
    mentions(&run.logins.concat(), &[&format!("HostKeyAlias={}", user.id("w-1"))]);
}

#[test]
fn what_only_a_new_instance_could_give_is_refused_and_never_ignored() {
    let user = User::with(ONE_NODE);
    user.up();
    user.file(ALLOWED, "nodes: [{name: cp, os: amazon-linux-2023, instanceType: c5.xlarge, disk: 100GiB, spot: true}]");
    let reasons = ["type is m5.xlarge", "image is rocky-9", "disk is 64GiB", "market is on demand"];
    user.refused(&reasons);
    user.run("plan").says(&reasons);
    user.file(ALLOWED, "nodes: [{name: cp, image: ami-000000a2}]");
    assert_eq!(user.up().changes(), [""; 0]);
    user.file(&format!("{ALLOWED}, region: eu-west-1"), ONE_NODE);
    user.refused(&["is in us-west-2, and cannot move"]);
    user.down();
    user.assert_empty();
}

#[test]
fn a_node_that_left_the_file_is_named_and_goes_with_down() {
    let user = User::with("nodes: [{name: cp}, {name: w}]");
    user.up();
    user.file(ALLOWED, ONE_NODE);
    user.up().says(&["w-1: the file no longer has this node", "billed"]);
    assert_eq!(user.down().json()["destroyed"], 2);
    user.assert_empty();
}
