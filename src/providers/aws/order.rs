//! What a pool's instances are launched from, and where that can be done.

use std::collections::BTreeSet;

use super::api::{Call, Client, Params};
use super::images::{Image, Wish};
use super::tags::{self, Tags};
use crate::catalog::Arch;
use crate::catalog::aws::arch_name;
use crate::failure::{Failure, Result};
use crate::spec::Pool;

const DEFAULT_DISK_GIB: u64 = 64;

pub(super) fn instance_type(pool: &Pool) -> &str {
    pool.instance_type.as_deref().unwrap_or_default()
}

pub(super) fn disk_gib(pool: &Pool) -> u64 {
    pool.disk.map_or(DEFAULT_DISK_GIB, |disk| disk.mebibytes.div_ceil(1024))
}

/// The pool's `image`, else its `os`, after any owner. It fits a tag.
pub(super) fn requested_image(pool: &Pool) -> String {
    let image = pool.image.clone().or_else(|| pool.os.as_ref().map(ToString::to_string)).unwrap_or_default();
    let owner = pool.image_owner.as_ref().map_or(String::new(), |owner| format!("{owner}/"));
    owner.chars().chain(image.chars()).take(256).collect()
}

#[derive(Debug)]
pub(super) struct Order {
    pub image: Image,
    /// Those that offer the type.
    pub zones: BTreeSet<String>,
}

impl Order {
    /// A fault of the type comes first, since it may explain one of the image.
    pub async fn resolve(client: &Client, pool: &Pool) -> Result<Self> {
        let arch = pool.arch.unwrap_or_default();
        let wish =
            Wish { os: pool.os.as_ref(), arch, image: pool.image.as_deref(), owner: pool.image_owner.as_deref() };
        let (zones, image) = futures::join!(offering(client, pool, arch), wish.resolve(client));
        Ok(Self { zones: zones?, image: image? })
    }

    /// No smaller than the image's snapshot.
    pub fn root_gib(&self, pool: &Pool) -> u64 {
        let root = self.image.devices.iter().find(|(device, _)| *device == self.image.root_device);
        disk_gib(pool).max(root.map_or(0, |(_, size)| *size))
    }

    /// All of a launch but its network and its key.
    pub fn params(&self, pool: &Pool, mut tags: Tags) -> Params {
        // An image may ask for its volumes to outlive the instance.
        let volume = |device: &str| {
            let params = Params::of("DeviceName", device).with("Ebs.DeleteOnTermination", true);
            params.with("Ebs.VolumeType", "gp3").with("Ebs.Encrypted", true)
        };
        let root = volume(&self.image.root_device).with("Ebs.VolumeSize", self.root_gib(pool));
        let others = self.image.devices.iter().filter(|(device, _)| *device != self.image.root_device);
        let others = others.map(|(device, size)| volume(device).with("Ebs.VolumeSize", size));
        let mut params = Params::of("ImageId", &self.image.id)
            .with("InstanceType", instance_type(pool))
            .with("MinCount", 1)
            .with("MaxCount", 1)
            .with("MetadataOptions.HttpTokens", "required")
            .with("MetadataOptions.HttpEndpoint", "enabled")
            .records("BlockDeviceMapping", std::iter::once(root).chain(others));
        let mut tagged = vec!["instance", "volume", "network-interface"];
        if pool.spot {
            // A one-time request ends with its instance, and never launches another.
            params = params.with("InstanceMarketOptions.MarketType", "spot");
            params = params.with("InstanceMarketOptions.SpotOptions.SpotInstanceType", "one-time");
            tagged.push("spot-instances-request");
        }
        tags.extend([(tags::IMAGE.into(), requested_image(pool)), (tags::DISK.into(), disk_gib(pool).to_string())]);
        tags.extend(self.image.os.as_ref().map(|os| (tags::OS.into(), os.to_string())));
        params.and(tags::specifications(&tagged, &tags))
    }
}

async fn offering(client: &Client, pool: &Pool, arch: Arch) -> Result<BTreeSet<String>> {
    let (name, region) = (instance_type(pool), client.region());
    let params = Params::filters(&[("instance-type", &[name])]).with("LocationType", "availability-zone");
    let offerings = client.list(Call::DescribeInstanceTypeOfferings, &params, "instanceTypeOfferingSet/item").await?;
    let unfit = |why: String, cure: &str| Err(Failure::usage(why).cure(cure));
    if offerings.is_empty() {
        return unfit(
            format!("{region} has no instance type {name}"),
            "choose another `instanceType`, or another region",
        );
    }
    let described = client.call(Call::DescribeInstanceTypes, &Params::of("InstanceType.1", name)).await?;
    let architectures = described.texts("instanceTypeSet/item/processorInfo/supportedArchitectures/item");
    if !architectures.contains(&arch_name(arch)) {
        let why = format!("{name} is {}, not {}", architectures.join(" or "), arch_name(arch));
        return unfit(why, "set the pool's `arch`, or choose another `instanceType`");
    }
    if pool.spot && !described.texts("instanceTypeSet/item/supportedUsageClasses/item").contains(&"spot") {
        return unfit(format!("{name} cannot be a spot instance"), "remove `spot`, or choose another `instanceType`");
    }
    Ok(offerings.iter().map(|offering| offering.text("location").into()).collect())
}
