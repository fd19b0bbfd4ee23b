//! Where the nodes go: the user's subnet, or the zones and ranges of a VPC of the cluster's own.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::api::{Call, Client, Element, Params};
use crate::failure::{Failure, Result};
use crate::spec::{Cni, Spec};

/// A /16 holds one for each letter that a zone can have.
const SUBNET_PREFIX: u8 = 21;

#[derive(Debug, Clone)]
pub(super) struct GivenSubnet {
    pub id: String,
    pub vpc: String,
    pub zone: String,
    /// Whether its machines get public addresses.
    pub public: bool,
    pub free_addresses: usize,
    pub vpc_ranges: Vec<Ipv4Net>,
}

impl GivenSubnet {
    pub async fn read(client: &Client, id: &str) -> Result<Self> {
        let subnets = match client.list(Call::DescribeSubnets, &Params::of("SubnetId.1", id), "subnetSet/item").await {
            Err(refusal) if refusal.code.starts_with("InvalidSubnetID.") => Vec::new(),
            listed => listed?,
        };
        let subnet = subnets.first().ok_or_else(|| {
            Failure::usage(format!("there is no subnet {id} in {}", client.region()))
                .cure("correct provider.aws.subnet or the region, or remove `subnet` to get a new VPC")
        })?;
        let in_vpc = Params::filters(&[("vpc-id", &[subnet.text("vpcId")])]);
        let (vpcs, tables) = futures::try_join!(
            client.list(Call::DescribeVpcs, &in_vpc, "vpcSet/item"),
            client.list(Call::DescribeRouteTables, &in_vpc, "routeTableSet/item"),
        )?;
        let own = tables.iter().find(|table| serves(table, id));
        let table = own.or_else(|| tables.iter().find(|table| is_main(table)));
        let has_gateway = table.is_some_and(|table| default_route(table).is_some_and(|to| to.starts_with("igw-")));
        Ok(Self {
            id: id.into(),
            vpc: subnet.text("vpcId").into(),
            zone: subnet.text("availabilityZone").into(),
            public: has_gateway || subnet.text("mapPublicIpOnLaunch") == "true",
            free_addresses: subnet.text("availableIpAddressCount").parse().unwrap_or(usize::MAX),
            vpc_ranges: vpcs.iter().flat_map(vpc_ranges).collect(),
        })
    }
}

pub(super) fn is_main(table: &Element) -> bool {
    table.texts("associationSet/item/main").contains(&"true")
}

pub(super) fn serves(table: &Element, subnet: &str) -> bool {
    table.texts("associationSet/item/subnetId").contains(&subnet)
}

/// The gateway that it leads to.
pub(super) fn default_route(table: &Element) -> Option<&str> {
    let mut routes = table.all("routeSet/item").into_iter();
    routes.find(|route| route.text("destinationCidrBlock") == "0.0.0.0/0").map(|route| route.text("gatewayId"))
}

pub(super) fn vpc_ranges(vpc: &Element) -> Vec<Ipv4Net> {
    let blocks = vpc.all("cidrBlockAssociationSet/item").into_iter();
    let further = blocks.filter(|block| block.text("cidrBlockState/state") == "associated");
    let all: BTreeSet<&str> = further.map(|block| block.text("cidrBlock")).chain([vpc.text("cidrBlock")]).collect();
    all.into_iter().filter_map(|range| range.parse().ok()).collect()
}

/// The field of `kubernetes` whose range meets this one.
pub(super) fn clash(spec: &Spec, range: Ipv4Net) -> Option<(&'static str, Ipv4Net)> {
    let kubernetes = spec.kubernetes.as_ref()?;
    let taken = [("podCidr", kubernetes.pod_cidr), ("serviceCidr", kubernetes.service_cidr)];
    taken.into_iter().find(|(_, taken)| taken.contains(&range) || range.contains(taken))
}

/// For a new VPC. Docker takes its ranges from 172.17 upwards, so those are tried from the top.
pub(super) fn free_range(spec: &Spec) -> Result<Ipv4Net> {
    let starts = (0..=255).map(|second| [10, second]).chain((20..=31).rev().map(|second| [172, second]));
    let mut ranges = starts.filter_map(|[first, second]| Ipv4Net::new(Ipv4Addr::new(first, second, 0, 0), 16).ok());
    ranges.find(|range| clash(spec, *range).is_none()).ok_or_else(|| {
        Failure::usage("the pod and service ranges leave no private /16 for the VPC")
            .cure("narrow kubernetes.podCidr or kubernetes.serviceCidr")
    })
}

/// Absent for a Local Zone and the like, which lack much of what a cluster needs.
pub(super) fn zone_number(region: &str, zone: &str) -> Option<usize> {
    match zone.strip_prefix(region)?.as_bytes() {
        [letter @ b'a'..=b'z'] => Some(usize::from(letter - b'a')),
        _ => None,
    }
}

/// Fixed by the zone, so that a subnet that is asked for twice conflicts with itself and with no other.
pub(super) fn subnet_range(vpc: Ipv4Net, region: &str, zone: &str) -> Option<Ipv4Net> {
    vpc.subnets(SUBNET_PREFIX).ok()?.nth(zone_number(region, zone)?)
}

/// The pod range, where pods' packets may cross the VPC under their own addresses and not inside a tunnel.
pub(super) fn routed_pods(spec: &Spec) -> Option<Ipv4Net> {
    let routed = spec.kubernetes.as_ref().filter(|kubernetes| matches!(kubernetes.cni, Cni::Bridge | Cni::None));
    routed.map(|kubernetes| kubernetes.pod_cidr)
}

/// The bridge's routes lead straight to the next node, which must be on the same subnet.
pub(super) fn needs_one_zone(spec: &Spec) -> bool {
    spec.kubernetes.as_ref().is_some_and(|kubernetes| kubernetes.cni == Cni::Bridge)
}
