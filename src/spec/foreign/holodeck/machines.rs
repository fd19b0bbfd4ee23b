//! `provider`, `instance`, `cluster` and `loadBalancer`.

use ipnet::IpNet;

use super::{Map, Section, Translator, tree};
use crate::catalog::security::kernel::Kernel;
use crate::catalog::{Arch, Os};
use crate::spec::fields::CALLER;
use crate::spec::read::Item;
use crate::spec::syntax::{Checked, quantity};
use crate::spec::yaml::Value;
use crate::spec::{Distribution, Role, choice};

const INSTANCE: &[&str] = &["type", "region", "os", "image", "ingressIpRanges", "hostUrl", "rootVolumeSizeGB"];
const IMAGE: &[&str] = &["architecture", "creationDate", "description", "imageId", "imageLocation", "name", "ownerId"];
const CLUSTER: &[&str] = &["region", "controlPlane", "workers", "highAvailability"];
const WORKERS: &[&str] = &["count", "instanceType", "os", "image", "rootVolumeSizeGB", "labels"];
const CONTROL_PLANE: &[&str] = &["count", "instanceType", "os", "image", "rootVolumeSizeGB", "labels", "dedicated"];
const HIGH_AVAILABILITY: &[&str] = &["enabled", "etcdTopology", "loadBalancerType"];
const LOAD_BALANCER: &[&str] = &["enabled", "type", "healthCheckPath"];

/// Holodeck's default, and then one for each other login that it knows.
const LIKELY_SYSTEMS: [&str; 4] = ["ubuntu-22.04", "amazon-linux-2023", "rocky-9", "fedora-42"];
const CANONICAL: &str = "099720109477";
const DEFAULT_IMAGES: &str = "ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-*-server-20*";
const DISK_GB: u32 = 64;
const SMALLEST_CLUSTER_DISK_GB: u32 = 20;
const ETCD_MEMBERS: u32 = 3;

/// The file's machines.
pub struct Fleet {
    pub provider: Value,
    pub is_cluster: bool,
    /// Where it is true.
    dedicated: Option<Item>,
    /// The control plane's is the first.
    pools: Vec<Pool>,
}

#[derive(Clone)]
struct Pool {
    role: Role,
    count: u32,
    settings: Map,
    /// Where the machines are made from that OS's own image.
    os: Option<Os>,
    arch: Option<Arch>,
    labels: Option<Item>,
}

/// What tells the OS of a machine where the file does not choose it.
struct Hints<'a> {
    user: Option<&'a str>,
    kernel: Option<&'a str>,
}

pub fn read(t: &mut Translator, spec: &mut Section, auth: &mut Section, kernel: Option<&Item>) -> Fleet {
    let provider = t.require(spec, "provider", "add `provider: aws` or `provider: ssh` under `spec`");
    let provider = t.read(provider, is_aws);
    let user = auth.peek("username").cloned();
    let hints =
        Hints { user: user.as_ref().and_then(|it| it.value.text()), kernel: kernel.and_then(|it| it.value.text()) };
    let mut instance = t.inner(spec, "instance", INSTANCE);
    let mut cluster = t.inner(spec, "cluster", CLUSTER);
    let mut fleet = Fleet {
        provider: tree::text(spec.at(), "aws"),
        is_cluster: cluster.is_written,
        dedicated: None,
        pools: Vec::new(),
    };
    match provider {
        Some((true, item)) => {
            let mut provider = Map::at(item.value.at);
            provider.set("aws", aws(t, &mut instance, &mut cluster, auth));
            fleet.provider = provider.into();
            if fleet.is_cluster {
                fleet.add_cluster(t, cluster, instance, &hints);
            } else {
                fleet.pools.push(one_instance(t, instance, &hints));
            }
        }
        Some((false, item)) => {
            if fleet.is_cluster {
                t.reader.error(
                    &cluster.item,
                    "only the provider aws makes a `cluster`; use that, or list your hosts in a native file",
                );
            }
            fleet.provider = tree::text(item.value.at, "ssh");
            fleet.pools.push(existing_host(t, instance, &hints));
        }
        None => fleet.pools.push(Pool::new("node", Role::ControlPlane, &instance)),
    }
    load_balancer(t, spec, fleet.pools.first().is_some_and(|pool| pool.count > 1));
    fleet
}

fn is_aws(provider: &str) -> Checked<bool> {
    match provider.to_ascii_lowercase().as_str() {
        "aws" => Ok(true),
        "ssh" => Ok(false),
        "vsphere" => Err("Holodeck has dropped the provider vsphere, and sheerleg has none; \
                          make the machine yourself, and reach it with `provider: ssh`"
            .into()),
        _ => Err(choice::refusal(provider, &["aws", "ssh"])),
    }
}

fn aws(t: &mut Translator, instance: &mut Section, cluster: &mut Section, auth: &mut Section) -> Map {
    let mut aws = instance.map();
    let region = t.either(cluster.take("region"), instance.take("region"));
    if region.is_none() && cluster.is_written {
        t.require(cluster, "region", "add one, such as us-west-2");
    }
    aws.copy("region", region);
    aws.copy("keyName", auth.take("keyName"));
    if let Some(ranges) = instance.take("ingressIpRanges") {
        // EC2 takes a range by any address in it.
        let start = |item: Item| match item.value.text().map(str::parse::<IpNet>) {
            Some(Ok(network)) => tree::text(item.value.at, network.trunc()),
            _ => item.value,
        };
        // Holodeck lets the caller in besides.
        let sources = t.reader.list(Some(&ranges)).into_iter().map(start).chain([tree::text(ranges.key_at, CALLER)]);
        aws.offer("allowFrom", tree::list(ranges.key_at, sources.collect()));
    }
    aws
}

fn one_instance(t: &mut Translator, mut instance: Section, hints: &Hints) -> Pool {
    let mut pool = Pool::new("node", Role::ControlPlane, &instance);
    let kind = t.require(&mut instance, "type", "set `instance.type`, such as g4dn.xlarge");
    pool.settings.copy("instanceType", kind);
    pool.choose_image(t, &mut instance, None, hints);
    pool.size_disk(t, &mut instance, 1);
    t.close(instance, "the provider aws makes the machine");
    pool
}

fn existing_host(t: &mut Translator, mut instance: Section, hints: &Hints) -> Pool {
    const REASON: &str = "the provider ssh takes a machine as it is";
    let mut pool = Pool::new("node", Role::ControlPlane, &instance);
    let host = t.require(&mut instance, "hostUrl", "set `instance.hostUrl` to the host's address");
    let host = host.map_or_else(|| tree::text(instance.at(), "missing.invalid"), |host| host.value);
    pool.settings.offer("hosts", tree::list(host.at, vec![host]));
    pool.assume_os(instance.take("os"), hints);
    let mut image = t.inner(&mut instance, "image", IMAGE);
    pool.set_arch(t, image.take("architecture"));
    t.close(image, REASON);
    t.close(instance, REASON);
    pool
}

impl Fleet {
    fn add_cluster(&mut self, t: &mut Translator, mut cluster: Section, mut instance: Section, hints: &Hints) {
        let mut control_plane = t.inner(&mut cluster, "controlPlane", CONTROL_PLANE);
        let mut workers = t.inner(&mut cluster, "workers", WORKERS);
        let leaders = t.read(control_plane.take("count"), quorum).map(|(count, _)| count);
        let followers = t.read(workers.take("count"), |text| quantity::whole(text, 0, u32::MAX));
        let followers = followers.map_or(workers.is_written.into(), |(count, _)| count);
        self.dedicated = t.said(&mut control_plane, "dedicated", true);

        let chooses_os = |pool: &Section| pool.peek("os").is_some();
        let all_choose = chooses_os(&control_plane) && (followers == 0 || chooses_os(&workers));
        let shared_os = if all_choose { None } else { instance.take("os") };
        t.close(instance, "`cluster` takes the place of `instance`");
        let mut pool = |name, role, count, usual_type, section: &mut Section| {
            let mut pool = Pool::new(name, role, section);
            pool.set_count(count);
            pool.settings.say("instanceType", usual_type);
            pool.settings.copy("instanceType", section.take("instanceType"));
            pool.choose_image(t, section, shared_os.clone(), hints);
            pool.size_disk(t, section, SMALLEST_CLUSTER_DISK_GB);
            Pool { labels: section.take("labels"), ..pool }
        };
        let first = pool("cp", Role::ControlPlane, leaders.unwrap_or(1), "m5.xlarge", &mut control_plane);
        let second = (followers > 0).then(|| pool("worker", Role::Worker, followers, "g4dn.xlarge", &mut workers));
        t.close(workers, "there is no worker");
        let etcd = high_availability(t, &mut cluster, &first);
        self.pools.extend([Some(first), second, etcd].into_iter().flatten());
    }

    /// In a cluster, Holodeck takes the login from the OS wherever it knows that.
    pub fn os_with_another_user(&self, user: &str) -> Option<&Os> {
        self.pools.iter().filter(|_| self.is_cluster).flat_map(|pool| &pool.os).find(|os| os.cloud_user != user)
    }

    /// Where it is not the native default.
    pub fn schedulable_control_plane(&self) -> Option<bool> {
        let has_workers = self.pools.iter().any(|pool| pool.role == Role::Worker);
        Some(self.dedicated.is_none()).filter(|is_schedulable| *is_schedulable == has_workers)
    }

    pub fn control_plane_pool(&self) -> &'static str {
        if self.is_cluster { "cp" } else { "node" }
    }

    /// `kubernetes.arch`.
    pub fn set_arch(&mut self, t: &mut Translator, item: Option<Item>) {
        let Some((arch, item)) = t.read(item, str::parse::<Arch>) else { return };
        match self.pools.as_mut_slice() {
            [only] if only.arch.is_none() => only.set_arch(t, Some(item)),
            pools if pools.iter().all(|pool| pool.arch == Some(arch)) => {}
            _ => t.unused(Some(item), "each machine gets Kubernetes for its own architecture"),
        }
    }

    /// The entries of `nodes`, with the labels that Holodeck's users select nodes by.
    pub fn pools(&self, t: &mut Translator, distribution: Option<Distribution>) -> Vec<Map> {
        let idle = self.pools.iter().flat_map(|pool| &pool.labels).chain(&self.dedicated);
        for item in idle.filter(|_| distribution.is_none()) {
            t.unused(Some(item.clone()), "`kubernetes.install` is not true");
        }
        let entry = |pool: &Pool| {
            let mut settings = pool.settings.clone();
            if distribution != Some(Distribution::Kubeadm) || !pool.role.is_member() {
                return settings;
            }
            let mut labels = settings.beside();
            labels.say("nvidia.com/holodeck.managed", true);
            match self.is_cluster {
                true => labels.say("nvidia.com/holodeck.role", pool.role),
                false => labels.say("node-role.kubernetes.io/worker", ""),
            }
            labels.copy_texts(pool.labels.as_ref().and_then(|item| t.reader.named(item)));
            settings.set("labels", labels);
            settings
        };
        self.pools.iter().map(entry).collect()
    }
}

fn quorum(text: &str) -> Checked<u32> {
    match quantity::whole(text, 1, 7)? {
        even if even % 2 == 0 => Err(format!("{even} control planes give etcd no better quorum; use 1, 3, 5 or 7")),
        count => Ok(count),
    }
}

/// The pool for an external etcd.
fn high_availability(t: &mut Translator, cluster: &mut Section, control_plane: &Pool) -> Option<Pool> {
    let mut section = t.inner(cluster, "highAvailability", HIGH_AVAILABILITY);
    let (count, enabled) = (control_plane.count, t.flag(&mut section, "enabled"));
    let Some((true, item)) = enabled else {
        let refusal = enabled.map(|(_, item)| item).filter(|_| count > 1);
        t.unused(refusal, "several control planes always get a load balancer");
        t.close(section, "`enabled` is not true");
        return None;
    };
    if count < 3 {
        t.reader.error(&item, "high availability needs three control planes or more; set `controlPlane.count` to 3");
    }
    balancer_type(t, section.take("loadBalancerType"));
    let topology = t.choice(section.take("etcdTopology"), &["stacked", "external"]);
    let (_, item) = topology.filter(|(topology, _)| *topology == "external")?;
    let complaint = format!("this adds {ETCD_MEMBERS} machines like the control planes; write `stacked` to save them");
    t.reader.warn(&item, complaint);
    let mut etcd = Pool { role: Role::Etcd, labels: None, ..control_plane.clone() };
    etcd.settings.say("name", Role::Etcd);
    etcd.settings.say("role", Role::Etcd);
    etcd.set_count(ETCD_MEMBERS);
    Some(etcd)
}

fn load_balancer(t: &mut Translator, spec: &mut Section, has_one: bool) {
    let mut section = t.inner(spec, "loadBalancer", LOAD_BALANCER);
    if !has_one {
        return t.close(section, "only several control planes get a load balancer");
    }
    let refusal = t.said(&mut section, "enabled", false);
    t.unused(refusal, "several control planes always get a load balancer");
    balancer_type(t, section.take("type"));
    t.close(section, "it is for an application load balancer, and the API gets a network one");
}

fn balancer_type(t: &mut Translator, item: Option<Item>) {
    if let Some(("alb", item)) = t.choice(item, &["nlb", "alb"]) {
        let reason = "the API must see its clients' certificates, so its load balancer is a network one";
        t.unused(Some(item), reason);
    }
}

impl Pool {
    fn new(name: &str, role: Role, section: &Section) -> Self {
        let mut settings = section.map();
        settings.say("name", name);
        settings.say("role", role);
        Self { role, count: 1, settings, os: None, arch: None, labels: None }
    }

    fn set_count(&mut self, count: u32) {
        self.count = count;
        self.settings.plain("count", count);
    }

    fn set_arch(&mut self, t: &mut Translator, item: Option<Item>) {
        if let Some((arch, item)) = t.read(item, str::parse::<Arch>) {
            self.arch = Some(arch);
            self.settings.set("arch", tree::text(item.value.at, arch));
        }
    }

    fn size_disk(&mut self, t: &mut Translator, section: &mut Section, least: u32) {
        let size = t.read(section.take("rootVolumeSizeGB"), |text| quantity::whole(text, least, 1 << 16));
        let (gigabytes, at) = size.map_or((DISK_GB, section.at()), |(size, item)| (size, item.value.at));
        self.settings.set("disk", tree::text(at, format!("{gigabytes}GiB")));
    }

    /// As in Holodeck's code, an id wins over `os`, and `os` over the rest.
    fn choose_image(&mut self, t: &mut Translator, section: &mut Section, shared_os: Option<Item>, hints: &Hints) {
        let mut image = t.inner(section, "image", IMAGE);
        let os = section.take("os").or(shared_os);
        self.set_arch(t, image.take("architecture"));
        for key in ["creationDate", "description", "imageLocation"] {
            t.unused(image.take(key), "it describes an image, and chooses none");
        }
        if let Some(id) = image.take("imageId") {
            self.settings.set("image", id.value);
            self.assume_os(os, hints);
            return t.close(image, "`imageId` chooses the image");
        }
        if let Some(os) = os {
            self.os = os.value.text().and_then(|id| id.parse().ok());
            self.settings.set("os", os.value);
            return t.close(image, "`os` chooses the image");
        }
        match (image.take("ownerId"), image.take("name")) {
            (Some(owner), name) if name.is_some() || owner.value.text() != Some(CANONICAL) => {
                self.assume_os(None, if name.is_some() { hints } else { &Hints { user: None, kernel: None } });
                self.settings.say("image", DEFAULT_IMAGES);
                self.settings.copy("image", name);
                self.settings.set("imageOwner", owner.value);
            }
            (_, name) => {
                t.unused(name, "anyone can publish an image of that name, and no `ownerId` says whose is meant");
                self.os = LIKELY_SYSTEMS[0].parse().ok();
                self.settings.say("os", LIKELY_SYSTEMS[0]);
            }
        }
    }

    /// For an offline plan. The machine itself has the last word.
    fn assume_os(&mut self, stated: Option<Item>, hints: &Hints) {
        let likely = LIKELY_SYSTEMS.iter().filter_map(|id| id.parse().ok()).chain(Os::all());
        let runs = |os: &Os, kernel| Arch::ALL.into_iter().any(|arch| Kernel::named(kernel, os, arch, None).is_ok());
        let mut possible = likely.filter(|os| hints.kernel.is_none_or(|kernel| runs(os, kernel))).peekable();
        let first = possible.peek().cloned();
        let guess = possible.take(LIKELY_SYSTEMS.len()).find(|os| Some(os.cloud_user) == hints.user).or(first);
        self.settings.say("assumeOs", guess.map_or(LIKELY_SYSTEMS[0].into(), |os| os.id));
        self.settings.copy("assumeOs", stated);
    }
}
