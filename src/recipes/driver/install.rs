//! Puts the driver's files on the node: from packages, from a runfile or from source.

use super::{BUILD_LIMIT, MODULES, Wanted};
use crate::catalog::PackageManager;
use crate::catalog::driver::{self, Archive, DriverPackages, Flavour, ModuleSource, Platform};
use crate::host::facts::driver::{DRIVER_STATE, NvSwitch};
use crate::host::resources::{Build, Command, Download, File, Package, Packages};
use crate::host::{FAIL, Facts, Library, Script};
use crate::recipes::{Wants, base, downloads};
use crate::spec::{CheckedUrl, DriverOrigin, GitSource, Mirrors, Node};

const PACKAGES: Library = include_str!("packages.sh");
const RPM: Library = include_str!("rpm.sh");
const DNF: Library = include_str!("dnf.sh");
const ZYPPER: Library = include_str!("zypper.sh");
const APT: Library = include_str!("apt.sh");
const RUNFILE: Library = include_str!("runfile.sh");
pub(super) const SOURCE: Library = include_str!("source.sh");

/// Only beside a runfile. Otherwise it is one of the driver's packages.
pub(super) const FABRIC_MANAGER: &str = "driver/fabric-manager/package";
const INSTALL: &str = "driver/install";
const DROP_GIT_MODULES: &str = "driver/git-modules";
pub(super) const RUNFILE_PATH: &str = "/var/lib/sheerleg/nvidia-driver.run";

/// A git ref that names no release may be of any branch. Within each of these, the packages have the same names.
const SOURCE_BRANCHES: [(u32, u32); 2] = [(580, 589), (590, 9999)];
/// Older installers select the modules by their directory.
const MODULE_TYPE_OPTION_SINCE: u32 = 560;

/// A runfile brings the daemon, but no unit.
const PERSISTENCED_UNIT: &str = "\
[Unit]
Description=Keeps NVIDIA GPUs initialised
After=systemd-modules-load.service

[Service]
Type=forking
ExecStart=/usr/bin/nvidia-persistenced

[Install]
WantedBy=multi-user.target
";

struct Installer<'a> {
    wanted: &'a Wanted<'a>,
    facts: &'a Facts,
    mirrors: &'a Mirrors,
}

/// Returns the steps that change the kernel modules.
pub(super) fn driver(wants: &mut Wants, wanted: &Wanted, node: &Node, facts: &Facts, mirrors: &Mirrors) -> Vec<String> {
    let installer = Installer { wanted, facts, mirrors };
    let from_runfile = matches!(wanted.origin, DriverOrigin::Runfile(_));
    let platform = wanted.choice.platform.as_ref().filter(|_| !from_runfile || wanted.fabric_manager);
    if let Some(platform) = platform {
        downloads::repository(wants, "driver/repository", platform.repository.clone(), facts, mirrors);
    }
    if wanted.choice.source == ModuleSource::Dkms {
        if let Some(epel) = driver::epel(&facts.os, facts.arch).filter(|_| !facts.driver.epel) {
            downloads::repository(wants, "driver/epel", epel, facts, mirrors);
        }
        installer.headers(wants, node);
    }
    if from_runfile || matches!(wanted.origin, DriverOrigin::Git(_)) {
        wants.before_packages("driver/build-tools", installer.any_version(driver::build_tools(&facts.os)));
    }
    match (wanted.origin, platform) {
        (DriverOrigin::Runfile(runfile), _) => installer.runfile(wants, runfile, platform),
        (DriverOrigin::Git(source), Some(platform)) => installer.git(wants, source, platform),
        (_, Some(platform)) => installer.packages(wants, platform),
        (_, None) => {}
    }
    if platform.is_some() {
        let hold = Command::new(
            "hold the NVIDIA driver's packages",
            installer.call("driver_packages_are_held"),
            installer.call("hold_driver_packages"),
        );
        wants.before_packages("driver/hold", hold).watches = vec![INSTALL.into(), FABRIC_MANAGER.into()];
    }
    if wanted.fabric_manager && facts.driver.nvswitch == Some(NvSwitch::NvLink5) {
        wants.before_packages("driver/nvlink5", installer.any_version(&driver::NVLINK5_PACKAGES));
    }
    vec![INSTALL.into(), DROP_GIT_MODULES.into()]
}

/// A call of one of the functions about the driver's packages.
pub(super) fn call(manager: PackageManager, function: &'static str) -> Script {
    let libraries: &[Library] = match manager {
        PackageManager::Dnf4 | PackageManager::Dnf5 => &[RPM, DNF],
        PackageManager::Zypper => &[RPM, ZYPPER],
        PackageManager::Apt => &[APT],
    };
    let libraries = [FAIL, DRIVER_STATE, MODULES, PACKAGES].into_iter().chain(libraries.iter().copied());
    libraries.fold(Packages::query(manager, function), Script::using)
}

impl Installer<'_> {
    fn call(&self, function: &'static str) -> Script {
        call(self.facts.os.package_manager, function)
    }

    fn through_mirrors(&self) -> Script {
        Packages::shell(self.facts.os.package_manager, self.mirrors)
    }

    fn any_version(&self, names: &[&str]) -> Packages {
        Packages::new(self.facts.os.package_manager, names.iter().copied().map(Package::any).collect(), self.mirrors)
    }

    fn headers(&self, wants: &mut Wants, node: &Node) {
        let headers = driver::headers(&self.facts.os, self.facts.arch);
        let names = [headers.parts.join(" "), headers.companions.join(" ")];
        let archive = match &headers.archive {
            Some(Archive::Repositories { urls, key }) => ["vault".into(), key.clone()]
                .into_iter()
                .chain(urls.iter().map(|url| self.mirrors.rewrite(url)))
                .collect(),
            Some(Archive::LatestRelease) => vec!["latest".into()],
            None => Vec::new(),
        };
        let kernel = base::kernel_to_run(node, self.facts);
        let command = Command::new(
            format!(
                "install the headers of {}",
                kernel.as_ref().map_or("the running kernel".into(), |it| format!("kernel {it}"))
            ),
            self.call("kernel_headers_are_installed").arg(kernel.unwrap_or_default()).args(&names),
            self.through_mirrors().then(self.call("install_kernel_headers").args(&names).args(archive)),
        );
        wants.before_packages("driver/headers", command.detached(BUILD_LIMIT));
    }

    fn names(&self, platform: &Platform, branch: u32) -> DriverPackages {
        let Wanted { choice, fabric_manager, .. } = self.wanted;
        let mut names = driver::packages(platform.packaging, branch, choice.flavour, choice.source);
        names.required.extend(fabric_manager.then(|| driver::fabric_manager(platform.packaging, branch)));
        names
    }

    /// `release` may also be `installed` or `source`, for that of the user space or of the checked-out tree.
    fn install(&self, release: &str, names: &DriverPackages) -> Script {
        let repositories = driver::optional_repositories(&self.facts.os, self.facts.arch);
        let cure = match self.wanted.choice.source {
            ModuleSource::Precompiled => "set gpu.driver.build to dkms, which builds any release for any kernel",
            ModuleSource::Dkms => "ask for one of those in gpu.driver, or bring the mirror up to date",
        };
        // Set even when empty, since in a whole script they would outlive the step.
        let mut script =
            Script::assign("driver_split_off", &names.split_off.join(" ")).then(Script::assign("driver_cure", cure));
        if matches!(self.facts.os.package_manager, PackageManager::Dnf4 | PackageManager::Dnf5) {
            script = script
                .then(Script::assign("driver_stream", names.stream.unwrap_or_default()))
                .then(Script::assign("driver_repositories", &repositories.join(" ")));
        }
        script.then(self.call("install_driver_packages").arg(release).args(&names.required))
    }

    fn ensure(&self, summary: String, release: &str, names: &DriverPackages) -> Command {
        let is_installed = self.call("driver_packages_are_installed").arg(release).args(&names.required);
        Command::new(summary, is_installed, self.through_mirrors().then(self.install(release, names)))
            .detached(BUILD_LIMIT)
    }

    fn packages(&self, wants: &mut Wants, platform: &Platform) {
        let Wanted { choice, release, .. } = self.wanted;
        if self.facts.driver.modules_from_git {
            let are_gone = Script::literal("test ! -e /etc/depmod.d/sheerleg-nvidia.conf");
            let remove =
                Command::new("remove the NVIDIA modules built from git", are_gone, source("remove_source_modules"));
            wants.before_packages(DROP_GIT_MODULES, remove);
        }
        let names = self.names(platform, choice.branch.unwrap_or(platform.default_branch));
        let summary = format!("install the NVIDIA driver {release} with {} modules", choice.flavour);
        wants.before_packages(INSTALL, self.ensure(summary, release, &names));
    }

    fn runfile(&self, wants: &mut Wants, runfile: &CheckedUrl, platform: Option<&Platform>) {
        let choice = &self.wanted.choice;
        let modules = match (choice.branch, choice.flavour) {
            (Some(..MODULE_TYPE_OPTION_SINCE), Flavour::Open) => Some("-m=kernel-open".to_owned()),
            (Some(..MODULE_TYPE_OPTION_SINCE), Flavour::Proprietary) => None,
            (_, flavour) => Some(format!("--kernel-module-type={flavour}")),
        };
        let call = |function| {
            let script = Script::call(RUNFILE, function).using(MODULES).using(DRIVER_STATE).using(FAIL);
            script.arg(RUNFILE_PATH).arg(format!("{} {}", runfile.sha256, choice.flavour))
        };
        wants.before_packages(
            "driver/runfile",
            Download::new(&runfile.url, &runfile.sha256, RUNFILE_PATH, 0o644, self.mirrors),
        );
        let summary = format!("install the NVIDIA driver from its runfile with {} modules", choice.flavour);
        let install = Command::new(summary, call("runfile_is_installed"), call("install_runfile").args(modules));
        wants.before_packages(INSTALL, install.detached(BUILD_LIMIT));
        wants.before_packages(
            "driver/persistenced/unit",
            File::ours("/etc/systemd/system/nvidia-persistenced.service", PERSISTENCED_UNIT),
        );
        if let Some(platform) = platform {
            let name = driver::fabric_manager(platform.packaging, choice.branch.unwrap_or(driver::NEWEST_BRANCH));
            let names = DriverPackages { required: vec![name], ..DriverPackages::default() };
            let install = self.ensure("install Fabric Manager at the driver's release".into(), "installed", &names);
            wants.before_packages(FABRIC_MANAGER, install).watches.push(INSTALL.into());
        }
    }

    /// User space and firmware are the signed packages of the release that the source says it is.
    fn git(&self, wants: &mut Wants, git: &GitSource, platform: &Platform) {
        let ranges = self.wanted.choice.branch.map_or(SOURCE_BRANCHES.into(), |branch| vec![(branch, branch)]);
        let bounds = |(first, last): (u32, u32)| [first.to_string(), last.to_string()];
        let whole = ranges.iter().copied().reduce(|(first, _), (_, last)| (first, last)).unwrap_or_default();
        let user_space = ranges.iter().map(|&range| {
            let install = self.install("source", &self.names(platform, range.0));
            install.when(source("source_branch_is_within").args(bounds(range)))
        });
        let make = source("compile_source_modules")
            .args(bounds(whole))
            .then(self.through_mirrors())
            .then(user_space.collect())
            .then(source("install_source_modules"));
        let is_installed = source("source_modules_are_installed");
        let build =
            Build::new("nvidia-modules", git, driver::OPEN_MODULES_REPOSITORY, self.mirrors, make, is_installed);
        wants.before_packages(INSTALL, build);
    }
}

fn source(function: &'static str) -> Script {
    Script::call(SOURCE, function).using(MODULES).using(DRIVER_STATE).using(FAIL)
}
