//! Which AMI a pool gets.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn ami(user: &User, arguments: &str) -> String {
    user.run(&format!("os ami {arguments}")).exits(0).stdout.trim().into()
}

#[test]
fn the_newest_release_of_the_official_owner_is_found_on_any_page() {
    let user = User::new();
    user.set(json!({"paged": true}));
    assert_eq!(ami(&user, "rocky-9"), "ami-000000a2");
    assert_eq!(ami(&user, "rocky-9 -a arm64 -r eu-west-1"), "ami-000000a3");
    assert_eq!(ami(&user, "fedora-42 --arch aarch64"), "ami-000000c1");
    assert_eq!(ami(&user, "rhel-9"), "ami-000000d1");
    user.run("os ami rocky-10").exits(2).says(&["no x86_64 AMI", "792107900819", "imageOwner"]);
    user.run("os ami opensuse-leap-15").exits(2).says(&["Marketplace"]);
}

#[test]
fn a_published_parameter_comes_before_a_search_by_name() {
    let (user, name) = (User::new(), "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64");
    user.set(json!({"parameters": {name: "ami-000000b1"}}));
    assert_eq!(ami(&user, "amazon-linux-2023"), "ami-000000b1");
    user.set(json!({"deny": ["ssm:GetParameter"]}));
    assert_eq!(ami(&user, "amazon-linux-2023"), "ami-000000b2");
}

#[test]
fn an_arm64_type_gets_an_arm64_image() {
    let user = User::with("nodes: [{name: cp, os: rocky-9, instanceType: g5g.xlarge}]");
    assert_eq!(user.run("plan --offline -o json").exits(0).json()["nodes"][0]["arch"], "aarch64");
    user.up();
    assert_eq!(user.find("instance", "cp-1")["imageId"], "ami-000000a3");
}

#[test]
fn an_image_of_another_architecture_is_refused_before_anything_is_created() {
    let user = User::with("nodes: [{name: cp, image: ami-000000a2, instanceType: g5g.xlarge}]");
    user.refused(&["ami-000000a2 is for x86_64, and the instance type is arm64"]);
    user.file(ALLOWED, "nodes: [{name: cp, arch: amd64, instanceType: g5g.xlarge}]");
    user.run("check").exits(2).says(&["g5g.xlarge is aarch64, not x86_64"]);
    user.assert_empty();
}

#[test]
fn a_given_image_has_its_os_and_root_device_read_and_its_disk_fits_the_snapshot() {
    let user = User::with("nodes: [{name: cp, image: ami-000000e1, disk: 8GiB}]");
    let run = user.up().says(&["get 15GiB"]);
    let launch = run.params("RunInstances")[0];
    assert_eq!(launch["BlockDeviceMapping.1.DeviceName"], "/dev/xvda");
    assert_eq!(launch["BlockDeviceMapping.1.Ebs.VolumeSize"], "15");
    mentions(&run.logins[0], &["-l ubuntu"]);
    assert_eq!(user.planned(), [""; 0]);
}

#[test]
fn an_image_that_cannot_serve_is_refused() {
    let user = User::new();
    for (pool, complaint) in [
        ("image: ami-0123abcd", "there is no AMI ami-0123abcd in us-west-2"),
        ("image: ami-000000a2, os: fedora-42", "is rocky-9, and the pool says fedora-42"),
        ("image: 'golden-*', imageOwner: 111111111111", "does not tell its OS"),
        ("image: 'golden-*', imageOwner: 222222222222", "no x86_64 AMI named `golden-*`"),
    ] {
        user.file(ALLOWED, &format!("nodes: [{{name: cp, {pool}}}]"));
        user.refused(&[complaint]);
    }
}
