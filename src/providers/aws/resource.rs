//! The kinds of resource, how AWS lists each, and one that was found.

use std::net::Ipv4Addr;

use super::api::{Call, Element, Params};
use super::tags::{self, Tags};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Instance,
    Volume,
    Interface,
    KeyPair,
    Balancer,
    TargetGroup,
    SecurityGroup,
    Subnet,
    RouteTable,
    Gateway,
    Vpc,
    /// Never made here. Some of Holodeck's VPCs have one.
    NatGateway,
}

pub(super) struct Listing {
    pub noun: &'static str,
    /// As EC2's tags name the kind.
    pub type_name: &'static str,
    pub call: Call,
    pub items: &'static str,
    pub id: &'static str,
}

impl Kind {
    pub fn listing(self) -> Listing {
        use Call::*;
        let (noun, type_name, call, items, id) = match self {
            Self::Instance => {
                ("instance", "instance", DescribeInstances, "reservationSet/item/instancesSet/item", "instanceId")
            }
            Self::Volume => ("volume", "volume", DescribeVolumes, "volumeSet/item", "volumeId"),
            Self::Interface => (
                "network interface",
                "network-interface",
                DescribeNetworkInterfaces,
                "networkInterfaceSet/item",
                "networkInterfaceId",
            ),
            Self::KeyPair => ("key pair", "key-pair", DescribeKeyPairs, "keySet/item", "keyPairId"),
            Self::Balancer => {
                ("load balancer", "load-balancer", DescribeLoadBalancers, "LoadBalancers/member", "LoadBalancerArn")
            }
            Self::TargetGroup => {
                ("target group", "target-group", DescribeTargetGroups, "TargetGroups/member", "TargetGroupArn")
            }
            Self::SecurityGroup => {
                ("security group", "security-group", DescribeSecurityGroups, "securityGroupInfo/item", "groupId")
            }
            Self::Subnet => ("subnet", "subnet", DescribeSubnets, "subnetSet/item", "subnetId"),
            Self::RouteTable => {
                ("route table", "route-table", DescribeRouteTables, "routeTableSet/item", "routeTableId")
            }
            Self::Gateway => (
                "internet gateway",
                "internet-gateway",
                DescribeInternetGateways,
                "internetGatewaySet/item",
                "internetGatewayId",
            ),
            Self::Vpc => ("VPC", "vpc", DescribeVpcs, "vpcSet/item", "vpcId"),
            Self::NatGateway => {
                ("NAT gateway", "natgateway", DescribeNatGateways, "natGatewaySet/item", "natGatewayId")
            }
        };
        Listing { noun, type_name, call, items, id }
    }

    /// Whether it belongs to Elastic Load Balancing, and not to EC2.
    pub fn is_elb(self) -> bool {
        matches!(self, Self::Balancer | Self::TargetGroup)
    }

    /// The parameters that tag one as it is created.
    pub fn tagged(self, tags: &Tags) -> Params {
        match self.is_elb() {
            true => Params::default().records("Tags.member", tags::records(tags)),
            false => tags::specifications(&[self.listing().type_name], tags),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Resource {
    pub kind: Kind,
    pub id: String,
    pub tags: Tags,
    pub details: Element,
}

impl Resource {
    pub fn new(kind: Kind, details: Element) -> Self {
        let tags = details.all("tagSet/item").into_iter().map(|tag| (tag.text("key").into(), tag.text("value").into()));
        Self { kind, id: details.text(kind.listing().id).into(), tags: tags.collect(), details }
    }

    /// Empty where it is absent.
    pub fn tag(&self, key: &str) -> &str {
        self.tags.get(key).map_or("", String::as_str)
    }

    /// What it is to its cluster: a node's name, a zone, a port.
    pub fn part(&self) -> &str {
        self.tag(tags::PART)
    }

    pub fn text(&self, path: &str) -> &str {
        self.details.text(path)
    }

    /// Its id, or its name where the id is an ARN.
    pub fn short_id(&self) -> &str {
        match self.kind {
            Kind::Balancer => self.text("LoadBalancerName"),
            Kind::TargetGroup => self.text("TargetGroupName"),
            _ => &self.id,
        }
    }

    pub fn title(&self) -> String {
        format!("the {} {}", self.kind.listing().noun, self.short_id())
    }

    pub fn vpc(&self) -> &str {
        match self.kind {
            Kind::Gateway => self.text("attachmentSet/item/vpcId"),
            Kind::Balancer | Kind::TargetGroup => self.text("VpcId"),
            _ => self.text("vpcId"),
        }
    }

    pub fn state(&self) -> &str {
        match self.kind {
            Kind::Instance => self.text("instanceState/name"),
            Kind::Volume | Kind::Interface => self.text("status"),
            _ => self.text("state"),
        }
    }

    /// AWS lists some things for an hour after their end.
    pub fn is_gone(&self) -> bool {
        matches!(self.state(), "terminated" | "deleted")
    }

    pub fn is_going(&self) -> bool {
        self.is_gone() || matches!(self.state(), "shutting-down" | "deleting")
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.state(), "stopping" | "stopped")
    }

    pub fn is_spot(&self) -> bool {
        self.text("instanceLifecycle") == "spot"
    }

    pub fn zone(&self) -> &str {
        self.text("placement/availabilityZone")
    }

    pub fn private_ip(&self) -> Option<Ipv4Addr> {
        self.text("privateIpAddress").parse().ok()
    }

    pub fn public_ip(&self) -> Option<Ipv4Addr> {
        self.text("ipAddress").parse().ok()
    }
}
