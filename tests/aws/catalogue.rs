//! What is known without asking AWS.

use sheerleg::catalog::aws::{OfficialImage, VcpuQuota, arch_of_type, endpoint, os_hinted_at, os_of_official_name};
use sheerleg::catalog::{Arch, Os};

use crate::support::*;

#[test]
fn every_os_but_leap_has_an_official_image_that_is_known_again_by_its_name() {
    for (os, arch) in Os::all().iter().flat_map(|os| Arch::ALL.map(|arch| (os, arch))) {
        match OfficialImage::of(os, arch) {
            Some(image) => assert_eq!(os_of_official_name(&image.pattern.replace(['*', '?'], "1")).as_ref(), Some(os)),
            None => assert_eq!(os.id, "opensuse-leap-15"),
        }
    }
}

#[test]
fn an_images_name_hints_at_its_os_unless_it_names_two() {
    for (name, os) in [
        ("amazon-eks-node-al2023-x86_64-nvidia-1.33-v20250920", Some("amazon-linux-2023")),
        ("ubuntu-eks/k8s_1.33/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64", Some("ubuntu-24.04")),
        ("team_RockyLinux9_gpu", Some("rocky-9")),
        ("amzn2-ami-hvm-2.0.20230808-x86_64-gp2", None),
        ("rhel-9-converted-to-rocky-9", None),
    ] {
        assert_eq!(os_hinted_at(name).map(|os| os.id).as_deref(), os, "{name}");
    }
}

#[test]
fn a_types_name_tells_its_architecture_and_its_quota() {
    for name in ["a1.large", "g5g.xlarge", "t4g.micro", "im4gn.large", "x2gd.metal", "p6e-gb200.36xlarge"] {
        assert_eq!(arch_of_type(name), Some(Arch::Aarch64), "{name}");
    }
    for name in ["g4dn.xlarge", "g6e.xlarge", "gr6.4xlarge", "m7i-flex.large", "p6-b200.48xlarge", "u-6tb1.metal"] {
        assert_eq!(arch_of_type(name), Some(Arch::X86_64), "{name}");
    }
    let classes = ["inf2.xlarge", "i4i.large", "trn1.2xlarge", "gr6.4xlarge", "hpc7g.4xlarge", "nonsense"];
    let classes = classes.map(|name| VcpuQuota::of(name, false).map(|quota| quota.class));
    assert_eq!(classes, [Some("Inf"), Some("standard"), Some("Trn"), Some("G and VT"), None, None]);
}

#[test]
fn each_partition_has_its_own_endpoints() {
    assert_eq!(endpoint("ec2", "cn-north-1", false), "https://ec2.cn-north-1.amazonaws.com.cn/");
    assert_eq!(endpoint("ec2", "us-gov-west-1", true), "https://ec2.us-gov-west-1.amazonaws.com/");
    assert_eq!(endpoint("ssm", "us-east-1", true), "https://ssm-fips.us-east-1.amazonaws.com/");
}

#[test]
fn check_refuses_what_aws_would() {
    let user = User::new();
    for (settings, rest, complaint) in [
        ("region: us-west-2a", ONE_NODE, "is not a region"),
        ("subnet: private", ONE_NODE, "is not a subnet's id"),
        ("ttl: 99999d", ONE_NODE, "more than ten years"),
        ("tags: {'sheerleg:id': x}", ONE_NODE, "reserved"),
        ("tags: {note: 'a, b'}", BALANCED, "a load balancer refuses the tag `note`"),
        ("allowFrom: ['2001:db8::/32']", ONE_NODE, "only IPv4"),
        ("", "nodes: [{name: cp, os: opensuse-leap-15}]", "Marketplace"),
    ] {
        user.file(settings, rest);
        user.run("check").exits(2).says(&[complaint]);
    }
    user.file("allowFrom: [0.0.0.0/0]", ONE_NODE);
    user.run("check").exits(0).says(&["to everyone"]);
}

#[test]
fn the_starter_file_is_valid_with_its_comments_switched_on() {
    let user = User::new();
    user.run("init --provider aws").exits(0);
    assert_eq!(user.run("check").exits(0).stderr, "");
    user.write(
        "sheerleg.yaml",
        &user.read("sheerleg.yaml").replace("# allowFrom", "allowFrom").replace("# gpu", "gpu"),
    );
    assert_eq!(user.run("check").exits(0).stderr, "");
}
