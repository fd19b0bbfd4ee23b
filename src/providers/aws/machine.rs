//! An instance as a node's machine: how to reach it, and how it differs from its pool.

use jiff::{SignedDuration, Timestamp};

use super::inventory::Inventory;
use super::order::{disk_gib, instance_type, requested_image};
use super::resource::{Kind, Resource};
use super::{Aws, tags};
use crate::catalog::Os;
use crate::catalog::kubernetes::API_PORT;
use crate::failure::Failure;
use crate::host::Target;
use crate::providers::{Machine, Presence};
use crate::spec::{Endpoint, Login, Node};

const BOOT: SignedDuration = SignedDuration::from_mins(3);

impl Aws<'_> {
    pub(super) fn presence(&self, node: &Node, instance: Option<&Resource>, booting: bool) -> Presence {
        let Some(instance) = instance else { return Presence::Absent };
        if instance.is_stopped() {
            return Presence::Stopped;
        }
        let Some(host) = instance.public_ip().or(instance.private_ip()).map(|address| address.to_string()) else {
            let failure = Failure::new(format!("{} has no address yet", instance.title()));
            return Presence::Unusable(failure.on(&node.name).cure("try again in a minute"));
        };
        let image_os: Option<Os> = instance.tag(tags::OS).parse().ok();
        let mut settings = self.spec.ssh.clone();
        let likely_os = node.pool.os.as_ref().or(image_os.as_ref()).or(node.pool.assume_os.as_ref());
        settings.user = settings.user.or_else(|| likely_os.map(|os| os.cloud_user.into()));
        settings.key = settings.key.or_else(|| self.settings.key_name.is_none().then(|| self.store.key_path()));
        settings.known_hosts.get_or_insert_with(|| self.store.known_hosts_path(&node.name));
        let login = Login { user: None, host: host.clone(), port: None };
        let properties = [
            ("instanceId", &*instance.id),
            ("instanceType", instance.text("instanceType")),
            ("imageId", instance.text("imageId")),
            ("zone", instance.zone()),
            ("publicIp", instance.text("ipAddress")),
            ("publicDnsName", instance.text("dnsName")),
            ("privateIp", instance.text("privateIpAddress")),
            ("vpcId", instance.vpc()),
            ("subnetId", instance.text("subnetId")),
            ("securityGroupId", instance.text("groupSet/item/groupId")),
        ];
        let known = properties.into_iter().filter(|(_, value)| !value.is_empty());
        Presence::Running(Box::new(Machine {
            // An address passes from one instance to the next, and a host key does not.
            target: Target { host_key_alias: Some(instance.id.clone()), booting, ..Target::new(&login, &settings) },
            address: instance.private_ip(),
            api: settings.jump.is_empty().then_some(Endpoint { host, port: API_PORT }),
            image_os,
            properties: known.map(|(name, value)| (name, value.to_owned())).collect(),
        }))
    }
}

/// Also one that an earlier run launched just before it was stopped.
pub(super) fn may_be_booting(instance: &Resource) -> bool {
    let is_recent = |launch: Timestamp| Timestamp::now().duration_since(launch) < BOOT;
    instance.state() != "running" || instance.text("launchTime").parse().is_ok_and(is_recent)
}

/// What the file asks of a node that only a new instance could give.
pub(super) fn mismatches(node: &Node, instance: &Resource, inventory: &Inventory) -> Vec<String> {
    let pool = &*node.pool;
    let market = |spot| if spot { "spot" } else { "on demand" }.to_owned();
    let is_root = |volume: &&Resource| {
        volume.text("attachmentSet/item/instanceId") == instance.id
            && volume.text("attachmentSet/item/device") == instance.text("rootDeviceName")
    };
    // What was asked for counts, and so does what came of it or was since done by hand.
    let (image, disk) = (requested_image(pool), disk_gib(pool).to_string());
    let has_image = pool.image.as_deref() == Some(instance.text("imageId"));
    let has_disk = inventory.all(Kind::Volume).find(is_root).is_some_and(|volume| volume.text("size") == disk);
    let compared = [
        ("type", instance.text("instanceType").to_owned(), instance_type(pool).to_owned(), false),
        ("image", instance.tag(tags::IMAGE).to_owned(), image, has_image),
        ("disk", format!("{}GiB", instance.tag(tags::DISK)), format!("{disk}GiB"), has_disk),
        ("market", market(instance.is_spot()), market(pool.spot), false),
    ];
    let differing = compared.into_iter().filter(|(_, found, wanted, is_met)| found != wanted && !is_met);
    differing.map(|(what, found, wanted, _)| format!("its {what} is {found}, and the file says {wanted}")).collect()
}
