//! What a first `up` makes.

use serde_json::json;

use crate::support::*;

#[test]
fn up_makes_a_hardened_tagged_instance_and_down_leaves_the_account_as_it_was() {
    let user = User::new();
    user.file(&format!("{ALLOWED}, tags: {{team: ml}}"), &format!("{ONE_NODE}\nkubernetes: {{cni: none}}"));
    let created = ["vpc", "gateway", "routes", "subnets", "security-group/nodes", "key-pair", "tags"];
    let created = created.iter().map(|step| format!("aws/{step} create")).chain(["machine/instance create".into()]);
    assert_eq!(user.planned(), Vec::from_iter(created));
    assert!(!user.path("state/clusters").exists());

    let run = user.up();
    let launch = run.params("RunInstances")[0];
    for (name, value) in [
        ("ImageId", "ami-000000a2"),
        ("MetadataOptions.HttpTokens", "required"),
        ("BlockDeviceMapping.1.DeviceName", "/dev/sda1"),
        ("BlockDeviceMapping.1.Ebs.VolumeType", "gp3"),
        ("BlockDeviceMapping.1.Ebs.Encrypted", "true"),
        ("BlockDeviceMapping.1.Ebs.VolumeSize", "64"),
        ("BlockDeviceMapping.1.Ebs.DeleteOnTermination", "true"),
    ] {
        assert_eq!(launch[name], value, "{name}");
    }
    let instance = user.find("instance", "cp-1");
    for found in [&instance, &user.find("volume", "cp-1"), &user.find("vpc", "network"), &user.all("key")[0]] {
        assert_eq!((tag(found, "team"), tag(found, "sheerleg:cluster")), (Some("ml"), Some("demo")));
    }
    let table = user.find("table", "network");
    assert_eq!(table["associationSet"][0]["subnetId"], instance["subnetId"]);
    assert_eq!(table["routeSet"][1]["gatewayId"], user.find("gateway", "network")["internetGatewayId"]);
    let rules =
        ["22-22 from 203.0.113.0/24", "6443-6443 from 203.0.113.0/24", "all from 10.244.0.0/16", "all from a group"];
    assert_eq!(user.rules("nodes"), rules);
    let alias = format!("HostKeyAlias={}", user.id("cp-1"));
    mentions(
        &run.logins[0],
        &["-l rocky", text(&instance["ipAddress"]), &alias, "demo/id_ed25519", "demo/known_hosts/cp-1"],
    );
    mentions(&run.json()["billed"].to_string(), &["cp-1", &user.id("cp-1"), "m5.xlarge"]);

    assert_eq!(user.planned(), [""; 0]);
    let again = user.up();
    assert_eq!(again.changes(), [""; 0]);
    assert!(again.params("DescribeImages").is_empty() && again.params("GetServiceQuota").is_empty());
    assert_eq!(user.down().json()["destroyed"], 1);
    user.assert_empty();
    assert_eq!(user.down().json()["destroyed"], 0);

    user.up();
    assert_ne!(format!("HostKeyAlias={}", user.id("cp-1")), alias);
}

#[test]
fn an_offline_plan_lists_the_cloud_resources_and_asks_nothing() {
    let user = User::new();
    user.file("ttl: 8h", BALANCED);
    let plan = || user.finish(user.command("plan --offline -o json").env_remove("AWS_ACCESS_KEY_ID")).exits(0);
    let first =
        plan().says(&["aws/vpc", "aws/balancer", "aws/target-group/6443", "22/tcp from this machine's address"]);
    assert!(first.calls.is_empty() && !first.stdout.contains("from 0.0.0.0/0"));
    assert_eq!(first.stdout, plan().stdout);
}

#[test]
fn a_zone_that_offers_the_type_is_used_and_the_next_when_it_is_full() {
    let user = User::with("nodes: [{name: cp, os: rocky-9, instanceType: g4dn.xlarge, spot: true}]");
    let (b, c) = ("us-west-2b", "us-west-2c");
    user.set(json!({"offerings": {"g4dn.xlarge": [b, c]}, "full": {"g4dn.xlarge": [b, c]}}));
    user.try_up().exits(1).says(&["no room for g4dn.xlarge in us-west-2b, us-west-2c"]);
    user.set(json!({"full": {"g4dn.xlarge": [b]}}));
    assert_eq!(user.up().params("RunInstances").len(), 2);
    let instance = user.find("instance", "cp-1");
    assert_eq!((zone(&instance), text(&instance["instanceLifecycle"])), (c, "spot"));
    user.down();
    user.assert_empty();
}

#[test]
fn a_failed_up_says_what_still_runs_and_bills() {
    let user = User::with("nodes: [{name: cp, os: rocky-9}, {name: gpu, os: rocky-9, instanceType: g4dn.xlarge}]");
    user.set(json!({"offerings": {"g4dn.xlarge": ["us-west-2a"]}, "full": {"g4dn.xlarge": ["us-west-2a"]}}));
    let run = user.run("up").exits(1);
    run.says(&["gpu-1: there is no room", "billed until `sheerleg down demo`", &user.id("cp-1")]);
}

#[test]
fn routed_pods_get_one_subnet_and_no_source_and_destination_check() {
    let pools = "nodes: [{name: cp, os: rocky-9}, {name: w, count: 2, os: rocky-9, instanceType: c5.xlarge}]";
    let user = User::with(&format!("{pools}\nkubernetes: {{cni: bridge, podCidr: 10.0.0.0/15}}"));
    user.set(json!({"full": {"c5.xlarge": ["us-west-2a"]}}));
    user.up();
    for instance in user.all("instance") {
        assert_eq!((zone(&instance), text(&instance["sourceDestCheck"])), ("us-west-2b", "false"));
    }
    assert!(user.rules("nodes").contains(&"all from 10.0.0.0/15".into()));
    assert_eq!(user.find("vpc", "network")["cidrBlock"], "10.2.0.0/16");
}

#[test]
fn the_callers_address_alone_is_let_in_and_without_it_allow_from_is_asked_for() {
    let user = User::new();
    let mirror =
        format!("mirrors: {{urls: {{'https://checkip.amazonaws.com/': '{}/{}/echo'}}}}", proxy_url(), user.account);
    user.file("", &format!("{ONE_NODE}\n{mirror}"));
    user.refused(&["public address", "allowFrom"]);
    for nonsense in ["<html>log in first</html>", "0.0.0.0", ""] {
        user.set(json!({"pages": {"echo": nonsense}}));
        user.refused(&["no IPv4 address", "allowFrom"]);
    }
    for address in ["198.51.100.7", "198.51.100.70"] {
        user.set(json!({"pages": {"echo": format!("{address}\n")}}));
        user.up();
        assert_eq!(user.rules("nodes"), [format!("22-22 from {address}/32"), "all from a group".into()]);
    }
    user.file("allowFrom: [203.0.113.0/24, self]", &format!("{ONE_NODE}\n{mirror}"));
    user.up();
    assert_eq!(user.rules("nodes"), ["22-22 from 198.51.100.70/32", "22-22 from 203.0.113.0/24", "all from a group"]);
    user.set(json!({"pages": {}}));
    user.up();
    assert_eq!(user.rules("nodes"), ["22-22 from 203.0.113.0/24", "all from a group"]);
    user.down();
}

#[test]
fn a_users_key_is_imported_and_a_named_pair_is_used_and_kept() {
    let user = User::with(&format!("{ONE_NODE}\nssh: {{key: mine, user: me}}"));
    let public_key = user.make_key("mine", "ed25519");
    let run = user.up();
    mentions(&run.logins[0], &["/mine", "-l me"]);
    let material = text(&run.params("ImportKeyPair")[0]["PublicKeyMaterial"]);
    let imported = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, material).unwrap();
    assert!(public_key.as_bytes().starts_with(&imported));
    user.down();

    let named =
        |key: &str| user.file(&format!("{ALLOWED}, keyName: team"), &format!("{ONE_NODE}\nssh: {{key: {key}}}"));
    named("mine");
    user.refused(&["no key pair `team`"]);
    user.aws("ec2:ImportKeyPair", &format!("KeyName=team&PublicKeyMaterial={material}"));
    user.make_key("other", "ecdsa");
    named("other");
    user.refused(&["not the private half"]);
    user.file(ALLOWED, &format!("{ONE_NODE}\nssh: {{key: other}}"));
    user.refused(&["RSA and Ed25519"]);
    named("mine");
    assert_eq!(user.up().params("RunInstances")[0]["KeyName"], "team");
    user.down();
    assert_eq!(user.all("key").len(), 1);
}

#[test]
fn a_users_private_subnet_is_used_and_left_as_it_was() {
    let user = User::new();
    let vpc = user.aws("ec2:CreateVpc", "CidrBlock=10.50.0.0/16");
    let params = format!("VpcId={}&CidrBlock=10.50.1.0/24&AvailabilityZone=us-west-2c", text(&vpc["vpc"]["vpcId"]));
    let subnet = format!("subnet: {}", text(&user.aws("ec2:CreateSubnet", &params)["subnet"]["subnetId"]));
    let (before, settings) = (user.census(), format!("{subnet}, {ALLOWED}"));
    user.file(&subnet, BALANCED);
    user.refused(&["is private", "allowFrom"]);
    user.file(&settings, &BALANCED.replace("cni: none", "cni: none, podCidr: 10.48.0.0/14"));
    user.refused(&["10.50.0.0/16 overlaps kubernetes.podCidr"]);
    user.file(&settings, BALANCED);
    user.set(json!({"offerings": {"m5.xlarge": ["us-west-2a"]}}));
    user.refused(&["not offered in us-west-2c"]);
    user.set(json!({"offerings": {}}));
    assert!(user.up().logins.iter().all(|login| login.contains("-- 10.50.1.")));
    assert_eq!(user.all("balancer")[0]["Scheme"], "internal");
    user.file(ALLOWED, BALANCED);
    user.refused(&["cannot move to another subnet"]);
    user.down();
    assert_eq!(user.census(), before);
}
