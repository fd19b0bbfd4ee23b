//! `cleanup`: expired clusters, and VPCs by their ids.

use serde_json::{Value, json};

use crate::support::*;

/// Stamps everything of this person's cluster as long expired.
fn backdate(user: &User, owner: &str) {
    let all = user.control(json!({"list": []}));
    let ids =
        [("instance", "instanceId"), ("volume", "volumeId"), ("interface", "networkInterfaceId"), ("key", "keyPairId")];
    let more = [
        ("group", "groupId"),
        ("subnet", "subnetId"),
        ("table", "routeTableId"),
        ("gateway", "internetGatewayId"),
        ("vpc", "vpcId"),
    ];
    for (kind, id) in ids.into_iter().chain(more) {
        let is_theirs = |found: &&Value| tag(found, "sheerleg:owner").is_some_and(|made| made.ends_with(owner));
        for found in items(&all[kind]).iter().filter(is_theirs) {
            let stamp = "Tag.1.Key=sheerleg:expires&Tag.1.Value=2020-01-01T00:00:00Z";
            user.aws("ec2:CreateTags", &format!("ResourceId.1={}&{stamp}", text(&found[id])));
        }
    }
}

#[test]
fn only_expired_clusters_are_swept_and_only_when_confirmed() {
    let alice = User::with(ONE_NODE);
    alice.up();
    let bob = alice.colleague("bob");
    bob.file(&format!("{ALLOWED}, ttl: 8h"), ONE_NODE);
    bob.up();
    let (lasting, carol) = (alice.census(), bob.colleague("carol"));
    carol.up();
    backdate(&carol, "carol");
    let listed = alice.run("cleanup --expired --dry-run").exits(0).says(&["Would remove", "demo, 1 instance", "carol"]);
    assert_eq!((listed.stdout.lines().count(), listed.changes().len()), (1, 0));
    assert_eq!(alice.run("cleanup --expired").exits(2).says(&["--yes"]).changes(), [""; 0]);
    carol.up();
    alice.run("cleanup --expired --yes").exits(0).says(&["Removed nothing"]);
    backdate(&carol, "carol");
    assert_eq!(alice.run("cleanup --expired --yes -o json").exits(0).json()["removed"][0]["name"], "demo");
    assert_eq!(alice.census(), lasting);
}

#[test]
fn a_cluster_goes_whole_by_its_own_id_or_its_vpcs() {
    let user = User::with(BALANCED);
    user.up();
    user.run(&format!("cleanup {}", text(&user.find("vpc", "network")["vpcId"]))).exits(0);
    user.assert_empty();
    user.down();
    user.file(ALLOWED, ONE_NODE);
    user.up();
    user.run(&format!("cleanup --yes {}", tag(&user.find("vpc", "network"), "sheerleg:id").unwrap())).exits(0);
    user.assert_empty();
}

/// All that any release of Holodeck makes for several control planes.
fn holodecks_vpc(user: &User) -> String {
    let id = |call: &str, params: &str, at: &str| text(user.aws(call, params).pointer(at).unwrap()).to_owned();
    let mark = |id: &str| {
        let run = "Tag.2.Key=GitHubRepository&Tag.2.Value=team/app&Tag.3.Key=GitHubRunId&Tag.3.Value=7";
        user.aws("ec2:CreateTags", &format!("ResourceId.1={id}&Tag.1.Key=Project&Tag.1.Value=holodeck&{run}"));
    };
    let vpc = id("ec2:CreateVpc", "CidrBlock=10.0.0.0/16", "/vpc/vpcId");
    let subnet = id("ec2:CreateSubnet", &format!("VpcId={vpc}&CidrBlock=10.0.0.0/24"), "/subnet/subnetId");
    let gateway = id("ec2:CreateInternetGateway", "", "/internetGateway/internetGatewayId");
    user.aws("ec2:AttachInternetGateway", &format!("VpcId={vpc}&InternetGatewayId={gateway}"));
    let table = id("ec2:CreateRouteTable", &format!("VpcId={vpc}"), "/routeTable/routeTableId");
    user.aws("ec2:AssociateRouteTable", &format!("RouteTableId={table}&SubnetId={subnet}"));
    let group =
        |name| id("ec2:CreateSecurityGroup", &format!("VpcId={vpc}&GroupName={name}&GroupDescription=-"), "/groupId");
    let (cp, workers) = (group("cp"), group("workers"));
    for (call, own, other) in [("Ingress", &cp, &workers), ("Ingress", &workers, &cp), ("Egress", &cp, &workers)] {
        let rule = format!("GroupId={own}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.Groups.1.GroupId={other}");
        user.aws(&format!("ec2:AuthorizeSecurityGroup{call}"), &rule);
    }
    let interface = format!(
        "NetworkInterface.1.DeviceIndex=0&NetworkInterface.1.SubnetId={subnet}&NetworkInterface.1.SecurityGroupId.1={cp}"
    );
    user.aws(
        "ec2:RunInstances",
        &format!("ImageId=ami-000000a2&MinCount=1&MaxCount=1&{interface}&NetworkInterface.1.DeleteOnTermination=true"),
    );
    user.aws("ec2:CreateNetworkInterface", &format!("SubnetId={subnet}"));
    user.aws(
        "elasticloadbalancing:CreateLoadBalancer",
        &format!("Name=env-nlb&Type=network&Subnets.member.1={subnet}"),
    );
    user.aws("elasticloadbalancing:CreateTargetGroup", &format!("Name=env-tg&Protocol=TCP&Port=6443&VpcId={vpc}"));
    let address = id("ec2:AllocateAddress", "Domain=vpc", "/allocationId");
    mark(&id("ec2:CreateNatGateway", &format!("SubnetId={subnet}&AllocationId={address}"), "/natGateway/natGatewayId"));
    mark(&vpc);
    vpc
}

#[test]
fn holodecks_vpc_is_cleared_once_its_workflow_has_ended() {
    let user = User::new();
    let vpc = holodecks_vpc(&user);
    let cleanup = |status: &str| {
        let page = json!({"status": status}).to_string();
        user.set(json!({"administrator": true, "linger": 1, "pages": {"repos/team/app/actions/runs/7": page}}));
        let mut command = user.command(&format!("cleanup -r us-west-2 -t 10m {vpc}"));
        user.finish(
            command.env("GITHUB_TOKEN", "token").env("GITHUB_API_URL", format!("{}/{}", proxy_url(), user.account)),
        )
    };
    assert_eq!(cleanup("in_progress").exits(1).says(&["run 7 of team/app", "--force"]).changes(), [""; 0]);
    cleanup("completed").exits(0).says(&["Removed", &vpc]);
    user.assert_empty();
    cleanup("completed").exits(0).says(&["there is none"]);
}

#[test]
fn a_vpc_that_neither_tool_made_goes_only_when_told_twice() {
    let user = User::new();
    user.set(json!({"administrator": true}));
    let vpc = text(&user.aws("ec2:CreateVpc", "CidrBlock=10.0.0.0/16")["vpc"]["vpcId"]).to_owned();
    for (flag, missing) in [("", "--force"), ("--yes", "--force"), ("--force", "--yes")] {
        assert_eq!(user.run(&format!("cleanup {vpc} {flag}")).exits(2).says(&[missing]).changes(), [""; 0]);
    }
    user.run(&format!("cleanup {vpc} -f -y")).exits(0);
    user.assert_empty();
}
