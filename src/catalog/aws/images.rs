//! Where each vendor publishes its AMIs, and how it names them.

use super::arch_name;
use crate::catalog::{Arch, ContainerdSource, Os};

const FEDORA_AND_CENTOS: &str = "125523088429";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OfficialImage {
    /// In the commercial partition.
    pub owner: &'static str,
    /// With EC2's wildcards.
    pub pattern: String,
    /// The public SSM parameter that names the current one.
    pub parameter: Option<String>,
    /// The vendor still rebuilds older minor releases, whose number stands at the pattern's first wildcard.
    rebuilds_minors: bool,
}

impl OfficialImage {
    /// Absent for an OS that is only in the Marketplace.
    pub fn of(os: &Os, arch: Arch) -> Option<Self> {
        let (release, ec2_arch, debian_arch) = (os.release.as_str(), arch_name(arch), arch.go_name());
        let (owner, pattern, parameter) = match (os.release_id, os.containerd) {
            ("rocky", _) => ("792107900819", format!("Rocky-{release}-EC2-Base-*.{arch}"), None),
            ("almalinux", _) => ("764336703387", format!("AlmaLinux OS {release}.* {arch}"), None),
            ("rhel", _) => ("309956199498", format!("RHEL-{release}.*_HVM*-{ec2_arch}-*-Hourly2-*"), None),
            ("centos", _) => (FEDORA_AND_CENTOS, format!("CentOS Stream {release} {arch} *"), None),
            ("fedora", _) => (FEDORA_AND_CENTOS, format!("Fedora-Cloud-Base-AmazonEC2.{arch}-{release}-*"), None),
            ("amzn", _) => (
                "amazon",
                format!("al{release}-ami-{release}.*-kernel-*-{ec2_arch}"),
                Some(format!("ami-amazon-linux-latest/al{release}-ami-kernel-default-{ec2_arch}")),
            ),
            ("sles", _) => {
                let (minors, current) = if release == "15" { ("sp?", "-sp7") } else { ("?", ".0") };
                let pattern = format!("suse-sles-{release}-{minors}-v????????-hvm-ssd-{ec2_arch}");
                ("013907871322", pattern, Some(format!("suse/sles/{release}{current}/{ec2_arch}/latest")))
            }
            ("ubuntu", ContainerdSource::DockerDeb { codename }) => {
                let (directory, volume) = if release < "23.10" { ("hvm-ssd", "gp2") } else { ("hvm-ssd-gp3", "gp3") };
                (
                    "099720109477",
                    format!("ubuntu/images/{directory}/ubuntu-{codename}-{release}-{debian_arch}-server-*"),
                    Some(format!(
                        "canonical/ubuntu/server/{release}/stable/current/{debian_arch}/hvm/ebs-{volume}/ami-id"
                    )),
                )
            }
            ("debian", _) => (
                "136693071363",
                format!("debian-{release}-{debian_arch}-*"),
                Some(format!("debian/release/{release}/latest/{debian_arch}")),
            ),
            _ => return None,
        };
        let parameter = parameter.map(|path| format!("/aws/service/{path}"));
        Some(Self { owner, pattern, parameter, rebuilds_minors: matches!(os.release_id, "rhel" | "sles") })
    }

    /// Of the images that match, the highest rank wins, and then the newest. One before a release has none.
    pub fn rank(&self, name: &str) -> Option<u32> {
        if ["beta", "prerelease"].iter().any(|word| name.to_lowercase().contains(word)) {
            return None;
        }
        let rest = name.strip_prefix(self.fixed_start()).filter(|_| self.rebuilds_minors).unwrap_or_default();
        Some(rest.split(|c: char| !c.is_ascii_digit()).next().and_then(|minor| minor.parse().ok()).unwrap_or(0))
    }

    fn fixed_start(&self) -> &str {
        self.pattern.split(['*', '?']).next().unwrap_or_default()
    }
}

/// The OS of an image that is named as its vendor names them.
pub fn os_of_official_name(name: &str) -> Option<Os> {
    let is_of = |os: &Os, arch| OfficialImage::of(os, arch).is_some_and(|image| name.starts_with(image.fixed_start()));
    Os::all().into_iter().find(|os| Arch::ALL.into_iter().any(|arch| is_of(os, arch)))
}

/// The OS that an image's name or description speaks of, such as `Deep Learning Base AMI (Ubuntu 22.04)`.
pub fn os_hinted_at(text: &str) -> Option<Os> {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let text = letters(text);
    let mut hinted = Os::all().into_iter().filter(|os| {
        let mut spellings = vec![os.id.clone(), os.title.clone(), format!("{}{}", os.release_id, os.release)];
        spellings.extend((os.release_id == "amzn").then(|| format!("al{}", os.release)));
        if let ContainerdSource::DockerDeb { codename } = os.containerd {
            spellings.push(format!("{}{codename}", os.release_id));
        }
        spellings.iter().any(|spelling| text.contains(&letters(spelling)))
    });
    hinted.next().filter(|_| hinted.next().is_none())
}
