//! What is refused before anything is created.

use serde_json::json;

use crate::support::*;

#[test]
fn a_type_that_the_region_lacks_is_refused_before_the_vpc_is_made_with_all_else_that_is_wrong() {
    let pools = "nodes: [{name: cp, instanceType: q9.huge}, {name: gpu, instanceType: g4dn.xlarge}]";
    let user = User::new();
    user.file(&format!("{ALLOWED}, keyName: lost"), pools);
    user.set(json!({"quotas": {"L-DB2E81BA": 0}}));
    user.refused(&[
        "us-west-2 has no instance type q9.huge",
        "no key pair `lost`",
        "--quota-code L-DB2E81BA --desired-value 4",
    ]);
    assert!(!user.path("state/clusters/demo").exists());
}

#[test]
fn the_vcpu_quota_counts_what_runs_already_and_spot_apart() {
    let user = User::with("nodes: [{name: cp, count: 2, instanceType: g4dn.xlarge}]");
    user.aws("ec2:RunInstances", "ImageId=ami-000000a2&InstanceType=g5.2xlarge&MinCount=1&MaxCount=1");
    user.set(json!({"quotas": {"L-DB2E81BA": 15, "L-3819A6DF": 8}}));
    user.refused(&["it is 15 in us-west-2, 8 are in use, and 8 more are needed"]);
    user.file(ALLOWED, "nodes: [{name: cp, count: 2, instanceType: g4dn.xlarge, spot: true}]");
    user.up();
}

#[test]
fn each_missing_permission_is_named() {
    let user = User::with(BALANCED);
    let denied = [
        "ec2:CreateVpc",
        "ec2:CreateSubnet",
        "ec2:CreateInternetGateway",
        "ec2:CreateRouteTable",
        "ec2:CreateSecurityGroup",
        "ec2:ImportKeyPair",
        "ec2:RunInstances",
        "elasticloadbalancing:DescribeTargetGroups",
    ];
    user.set(json!({"deny": denied}));
    assert_eq!(user.try_up().exits(1).says(&denied).changes(), [""; 0]);
}

#[test]
fn a_single_node_needs_no_right_to_quotas_or_load_balancers() {
    let user = User::with(ONE_NODE);
    let elb = ["DescribeLoadBalancers", "DescribeTargetGroups"].map(|call| format!("elasticloadbalancing:{call}"));
    user.set(json!({"deny": [elb[0], elb[1], "servicequotas:GetServiceQuota"]}));
    user.up().says(&["the quota L-1216C47A was not checked"]);
    user.down();
    user.assert_empty();
}

#[test]
fn more_nodes_than_a_balancers_group_has_room_for_are_refused() {
    User::with(&BALANCED.replace("name: w,", "name: w, count: 60,")).refused(&["needs 65 rules, and may have 60"]);
}
