//! `down`, and whose resources it removes.

use serde_json::json;

use crate::support::*;

#[test]
fn down_waits_out_a_balancers_interfaces_and_untangles_groups_that_name_each_other() {
    let user = User::with(BALANCED);
    user.up();
    user.set(json!({"linger": 2}));
    let run = user.down().says(&["instances are shutting down", "still in use"]);
    let first = |action| run.changes().iter().position(|change| *change == action).unwrap();
    let order =
        ["DeleteLoadBalancer", "RevokeSecurityGroupIngress", "DeleteSecurityGroup", "DeleteSubnet", "DeleteVpc"];
    assert!(order.map(first).is_sorted());
    user.assert_empty();
}

#[test]
fn what_is_gone_already_counts_as_removed() {
    for action in ["TerminateInstances", "DeleteSecurityGroup", "DetachInternetGateway", "DeleteVpc"] {
        let user = User::with(ONE_NODE);
        user.up();
        user.set(json!({"fault": {"kind": "gone", "action": action, "nth": 1}}));
        assert!(user.down().struck);
        user.assert_empty();
    }
}

#[test]
fn down_works_from_tags_alone_and_through_every_page() {
    let user = User::with(BALANCED);
    user.up();
    std::fs::remove_dir_all(user.path("state")).unwrap();
    user.set(json!({"paged": true}));
    user.refused(&["its SSH key is not here", "sheerleg down -f FILE"]);
    assert_eq!(user.down().json()["destroyed"], 4);
    user.assert_empty();
}

#[test]
fn with_a_key_of_ones_own_up_rebuilds_the_state_from_the_tags() {
    let user = User::with(&format!("{ONE_NODE}\nssh: {{key: mine}}"));
    user.make_key("mine", "ed25519");
    user.up();
    std::fs::remove_dir_all(user.path("state")).unwrap();
    assert_eq!(user.up().changes(), [""; 0]);
    user.run("down demo --yes").exits(0);
    user.assert_empty();
}

#[test]
fn two_people_with_one_cluster_name_never_touch_each_others_machines() {
    let alice = User::with(ONE_NODE);
    alice.up();
    let (hers, bob) = (alice.census(), alice.colleague("bob"));
    let instance = alice.id("cp-1");
    bob.up();
    assert_eq!(bob.all("instance").len(), 2);
    std::fs::remove_dir_all(bob.path("state")).unwrap();
    bob.down();
    bob.run("down --yes").exits(2).says(&[
        "is not yours",
        "assumed-role/alice made it",
        "sheerleg cleanup -r us-west-2",
    ]);
    assert_eq!((alice.census(), alice.id("cp-1")), (hers, instance));
}

#[test]
fn the_region_and_the_account_on_record_outlast_the_environment() {
    let user = User::with(ONE_NODE);
    user.up();
    let elsewhere = format!("{}.alice", User::new().account);
    user.finish(user.command("down --yes").env("AWS_ACCESS_KEY_ID", elsewhere))
        .exits(2)
        .says(&["is in the AWS account"]);
    user.finish(user.command("down --yes").env("AWS_REGION", "eu-west-1")).exits(0);
    user.assert_empty();
}
