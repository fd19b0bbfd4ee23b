//! The network load balancer before several control planes.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use super::Aws;
use super::api::{Call, Client, Params};
use super::build::{Build, Creation};
use super::inventory::{BALANCER, Inventory};
use super::network::Network;
use super::resource::{Kind, Resource};
use super::rules::{self, balanced_ports};
use crate::failure::Result;
use crate::progress::CLUSTER;
use crate::spec::{Endpoint, Role};

/// With the client's own address kept, a control plane that is sent to itself drops the packet.
/// And a name that resolves to one zone must still reach the control planes in the others.
const ATTRIBUTES: [(&str, &str); 2] =
    [("preserve_client_ip.enabled", "false"), ("load_balancing.cross_zone.enabled", "true")];

pub(super) const API: &str = "api";

/// The addresses that each target group sends to, by its id.
pub(super) type Targets = BTreeMap<String, BTreeSet<String>>;

pub(super) async fn targets(client: &Client, inventory: &Inventory) -> Result<Targets> {
    let of_group = async |group: &Resource| {
        let reply = match client.call(Call::DescribeTargetHealth, &Params::of("TargetGroupArn", &group.id)).await {
            Err(refusal) if refusal.is_not_found() => Default::default(),
            answer => answer?,
        };
        let all = reply.all("TargetHealthDescriptions/member").into_iter();
        let staying = all.filter(|target| target.text("TargetHealth/State") != "draining");
        Ok((group.id.clone(), staying.map(|target| target.text("Target/Id").into()).collect()))
    };
    try_join_all(inventory.all(Kind::TargetGroup).map(of_group)).await.map(Targets::from_iter)
}

pub(super) fn has_listener(group: &Resource) -> bool {
    !group.details.all("LoadBalancerArns/member").is_empty()
}

pub(super) fn subnets_of(balancer: &Resource) -> BTreeSet<&str> {
    balancer.details.texts("AvailabilityZones/member/SubnetId").into_iter().collect()
}

impl Aws<'_> {
    /// Until there is a balancer, a name that stands for it.
    pub(super) fn balancer_endpoint(&self, balancer: Option<&Resource>) -> Endpoint {
        let host = balancer
            .map_or_else(|| format!("{}.elb.invalid", self.spec.name), |found| found.text("DNSName").to_lowercase());
        Endpoint { host, port: balanced_ports(self.spec).first().copied().unwrap_or_default() }
    }

    pub(super) fn control_planes<'i>(&self, inventory: &'i Inventory) -> Vec<&'i Resource> {
        let nodes = self.spec.nodes().into_iter().filter(|node| node.pool.role == Role::ControlPlane);
        nodes.filter_map(|node| inventory.find(Kind::Instance, &node.name)).collect()
    }
}

pub(super) fn addresses(instances: &[&Resource]) -> BTreeSet<String> {
    instances.iter().filter_map(|instance| Some(instance.private_ip()?.to_string())).collect()
}

impl Build<'_> {
    pub(super) async fn balancer(
        &self,
        network: &Network,
        group: &Resource,
        nodes_group: &Resource,
        instances: &Inventory,
        targets: &Targets,
    ) -> Result<Endpoint> {
        let control_planes = self.aws.control_planes(instances);
        let subnets: BTreeSet<&str> = control_planes.iter().map(|instance| instance.text("subnetId")).collect();
        let params = Params::of("Name", self.unique_name(API))
            .with("Type", "network")
            .with("Scheme", if network.public { "internet-facing" } else { "internal" })
            .with("SecurityGroups.member.1", &group.id)
            .list("Subnets.member", &subnets);
        let creation = Creation { call: Call::CreateLoadBalancer, params, reply: "LoadBalancers/member" };
        let balancer = self.have(Kind::Balancer, API, creation).await?;
        if !subnets.is_subset(&subnets_of(&balancer)) {
            let params = Params::of("LoadBalancerArn", &balancer.id)
                .list("Subnets.member", subnets.union(&subnets_of(&balancer)));
            self.announced(CLUSTER, "extend the load balancer", self.client.ensure(Call::SetSubnets, &params)).await?;
        }
        let public_addresses = instances.all(Kind::Instance).filter_map(Resource::public_ip);
        let wanted = rules::for_balancer(self.aws.spec, self.allowed, &nodes_group.id, public_addresses);
        self.set_rules(group, BALANCER, &wanted).await?;
        for port in balanced_ports(self.aws.spec) {
            let group = self.listen(network, &balancer, port).await?;
            self.set_targets(&group, targets.get(&group.id).unwrap_or(&[].into()), &addresses(&control_planes)).await?;
        }
        Ok(self.aws.balancer_endpoint(Some(&balancer)))
    }

    /// Targets are addresses, which can be registered before their instances run.
    async fn listen(&self, network: &Network, balancer: &Resource, port: u16) -> Result<Resource> {
        let (part, tcp) = (port.to_string(), Params::of("Protocol", "TCP").with("Port", port));
        let params = (tcp.clone().with("Name", self.unique_name(&part)).with("VpcId", &network.vpc))
            .with("TargetType", "ip")
            .with("HealthCheckProtocol", "TCP")
            .with("HealthCheckIntervalSeconds", 10)
            .with("HealthCheckTimeoutSeconds", 5)
            .with("HealthyThresholdCount", 2)
            .with("UnhealthyThresholdCount", 2);
        let creation = Creation { call: Call::CreateTargetGroup, params, reply: "TargetGroups/member" };
        let group = self.have(Kind::TargetGroup, &part, creation).await?;
        if !has_listener(&group) {
            // Before the listener, which then vouches for them.
            let attributes = ATTRIBUTES.map(|(key, value)| Params::of("Key", key).with("Value", value));
            let params = Params::of("TargetGroupArn", &group.id).records("Attributes.member", attributes);
            self.client.ensure(Call::ModifyTargetGroupAttributes, &params).await?;
            let forward = Params::of("Type", "forward").with("TargetGroupArn", &group.id);
            let params = tcp.with("LoadBalancerArn", &balancer.id).records("DefaultActions.member", [forward]);
            self.client.ensure(Call::CreateListener, &params.and(Kind::Balancer.tagged(&self.tags(&part)))).await?;
        }
        Ok(group)
    }

    async fn set_targets(&self, group: &Resource, found: &BTreeSet<String>, wanted: &BTreeSet<String>) -> Result<()> {
        for (call, addresses) in [(Call::RegisterTargets, wanted - found), (Call::DeregisterTargets, found - wanted)] {
            if !addresses.is_empty() {
                let targets = addresses.iter().map(|address| Params::of("Id", address));
                let params = Params::of("TargetGroupArn", &group.id).records("Targets.member", targets);
                self.client.ensure(call, &params).await?;
            }
        }
        Ok(())
    }
}
