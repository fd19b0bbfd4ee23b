//! RKE2: its releases, its packages and where it keeps things.

pub mod keys;

use std::fmt;

use crate::catalog::{Arch, Layout, Os, PackageManager, RepositorySource, Version};

/// Its own containerd's.
pub const CONTAINERD_SOCKET: &str = "/run/k3s/containerd/containerd.sock";
pub const CONFIG: &str = "/etc/rancher/rke2/config.yaml";
pub const REGISTRIES: &str = "/etc/rancher/rke2/registries.yaml";
pub const ADMIN_KUBECONFIG: &str = "/etc/rancher/rke2/rke2.yaml";
/// Where agents and later servers join.
pub const SUPERVISOR_PORT: u16 = 9345;

const PACKAGE_SITE: &str = "https://rpm.rancher.io";
const SIGNING_KEY: &str = "C8CFF216455126E9B9C918BE925EA29AE257814A";

/// Each series' minor number, with the first and the newest known patch that RKE2 was released for.
const SERIES: [(u32, u32, u32); 9] =
    [(28, 1, 15), (29, 0, 15), (30, 0, 14), (31, 0, 14), (32, 0, 13), (33, 0, 13), (34, 1, 10), (35, 0, 7), (36, 0, 3)];

/// The first and the newest known release of the version's series.
pub fn known_releases(version: Version) -> Option<(Version, Version)> {
    let &(minor, first, newest) = SERIES.iter().find(|(minor, ..)| (1, *minor) == (version.major, version.minor))?;
    Some((Version::new(1, minor, first), Version::new(1, minor, newest)))
}

/// `v1.34.3+rke2r1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub kubernetes: Version,
    pub revision: u16,
}

impl Release {
    pub fn parse(name: &str) -> Option<Self> {
        let (kubernetes, revision) = name.split_once("+rke2r")?;
        Some(Self { kubernetes: kubernetes.parse().ok()?, revision: revision.parse().ok()? })
    }

    /// The first revision of a patch, or of the newest known patch of a series.
    pub fn first_of(version: Version) -> Self {
        let newest = || known_releases(version).map_or(Version { patch: Some(0), ..version }, |(_, newest)| newest);
        Self { kubernetes: if version.patch.is_some() { version } else { newest() }, revision: 1 }
    }

    /// What a file's version means for a new cluster. `name` is the whole name, where the file gives one.
    pub fn asked(version: Version, name: Option<&str>) -> Self {
        name.and_then(Self::parse).unwrap_or_else(|| Self::first_of(version))
    }

    pub fn package_version(self) -> String {
        format!("{}~rke2r{}", self.kubernetes, self.revision)
    }

    /// The tarball's URL, and that of the release's checksums.
    pub fn tarball(self, arch: Arch) -> [String; 2] {
        let (tag, arch) = (self.to_string().replace('+', "%2B"), arch.go_name());
        [format!("rke2.linux-{arch}.tar.gz"), format!("sha256sum-{arch}.txt")]
            .map(|file| format!("https://github.com/rancher/rke2/releases/download/{tag}/{file}"))
    }

    /// containerd 2 takes CDI devices without being told to.
    pub fn has_containerd_2(self) -> bool {
        self.is_from(&[Version::new(1, 31, 6), Version::new(1, 32, 2)])
    }

    /// Whether it has what came with these releases, one for each series that was then maintained.
    fn is_from(self, firsts: &[Version]) -> bool {
        let own = firsts.iter().find(|first| first.series() == self.kubernetes.series());
        own.or(firsts.last()).is_some_and(|&first| self.kubernetes >= first)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}+rke2r{}", self.kubernetes, self.revision)
    }
}

/// Rancher's RPMs for one OS, as upstream's `install.sh` chooses them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rpms {
    directory: &'static str,
    /// They need an SELinux policy, which SUSE's 15 has only as an extra, so the tarball is usual there.
    pub are_usual: bool,
}

impl Rpms {
    pub fn of(os: &Os) -> Option<Self> {
        let directory = match (os.package_manager, os.release_id, os.release.as_str()) {
            (PackageManager::Apt, ..) => return None,
            (PackageManager::Zypper, "sles", _) => "slemicro",
            (PackageManager::Zypper, ..) => "microos",
            (_, _, "9") => "centos/9",
            (_, _, "10") => "centos/10",
            _ => "centos/8",
        };
        Some(Self { directory, are_usual: os.package_manager != PackageManager::Zypper || os.release != "15" })
    }

    pub fn have(self, release: Release) -> bool {
        self.directory != "centos/10"
            || release.is_from(&[Version::new(1, 32, 11), Version::new(1, 33, 7), Version::new(1, 34, 3)])
    }

    /// It has the SELinux policy.
    pub fn common_repository(self) -> RepositorySource {
        repository("rke2-common", &format!("common/{}/noarch", self.directory))
    }

    pub fn repository(self, release: Release, arch: Arch) -> RepositorySource {
        repository("rke2", &format!("{}/{}/{arch}", release.kubernetes.series(), self.directory))
    }
}

/// The channel `latest` has every release, and `stable` only those that were promoted.
fn repository(name: &'static str, path: &str) -> RepositorySource {
    RepositorySource {
        name,
        url: format!("{PACKAGE_SITE}/rke2/latest/{path}"),
        layout: Layout::Rpm,
        key_url: format!("{PACKAGE_SITE}/public.key"),
        fingerprints: &[SIGNING_KEY],
    }
}
