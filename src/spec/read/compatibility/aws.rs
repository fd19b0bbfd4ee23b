//! What a pool asks of AWS.

use super::Review;
use crate::catalog::aws::{OfficialImage, arch_of_type, fits_balancer_tag};
use crate::spec::{Aws, HostKeys, Pool, Provider, Spec};

pub fn check(review: &mut Review, spec: &Spec, pool: &Pool) {
    let Provider::Aws(settings) = &spec.provider else { return };
    instances(review, pool);
    access(review, spec, settings);
    let unfit = settings.tags.iter().find(|(key, value)| !key.chars().chain(value.chars()).all(fits_balancer_tag));
    if let Some((key, _)) = unfit.filter(|_| spec.provider_balances()) {
        let complaint = format!("a load balancer refuses the tag `{key}`; use letters, digits, spaces and `_.:/=+-@`");
        review.error("provider.aws.tags", complaint);
    }
}

fn instances(review: &mut Review, pool: &Pool) {
    let (instance_type, arch) = (pool.instance_type.as_deref().unwrap_or_default(), pool.arch.unwrap_or_default());
    if let Some(actual) = arch_of_type(instance_type).filter(|actual| *actual != arch) {
        let complaint = format!("{instance_type} is {actual}, not {arch}; remove `arch`, or choose another type");
        review.error("arch", complaint);
    }
    if let Some(os) = pool.os.as_ref().filter(|os| pool.image.is_none() && OfficialImage::of(os, arch).is_none()) {
        let complaint =
            format!("{os} has no AMI outside the AWS Marketplace; subscribe to one, and name it in `image`");
        review.error("os", complaint);
    }
}

fn access(review: &mut Review, spec: &Spec, settings: &Aws) {
    const ALLOW_FROM: &str = "provider.aws.allowFrom";
    let (ipv4, ipv6): (Vec<&ipnet::IpNet>, Vec<_>) =
        settings.allow_from.iter().partition(|network| network.addr().is_ipv4());
    match (ipv4.is_empty(), ipv6.is_empty()) {
        (true, false) if !settings.allow_caller => {
            review.error(ALLOW_FROM, "the nodes have only IPv4 addresses; add an IPv4 network")
        }
        (_, false) => review.warn(ALLOW_FROM, "the nodes have only IPv4 addresses; remove the IPv6 networks"),
        (true, true) if !spec.ssh.jump.is_empty() => {
            review.warn("ssh.jump", "only this machine may reach the nodes; add the jump host's address to `allowFrom`")
        }
        _ => {}
    }
    if ipv4.iter().any(|network| network.prefix_len() == 0) {
        review.warn(ALLOW_FROM, "this opens SSH and the API to everyone; name your own networks");
    }
    if spec.ssh.host_keys == HostKeys::Strict {
        let complaint = "a new instance's host key is unknown, so the first login fails; \
                         use accept-new, unless ssh.knownHosts has an authority that signs the image's keys";
        review.warn("ssh.hostKeys", complaint);
    }
}
