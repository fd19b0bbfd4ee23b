//! What exists in a region: of one cluster, of all, or in one VPC.

use futures::future::{join_all, try_join_all};

use super::api::{Call, Client, Params, Refusal};
use super::resource::{Kind, Resource};
use super::tags;
use crate::failure::Result;

/// The parts that a cluster has one of.
pub(super) const NETWORK: &str = "network";
pub(super) const NODES: &str = "nodes";
pub(super) const BALANCER: &str = "balancer";

/// Load balancers cannot be listed by tag, so they are sifted by this start of their names first.
pub(super) const NAME_PREFIX: &str = "sheerleg-";

#[derive(Debug, Clone, Copy)]
pub(super) enum Scope<'a> {
    Id(&'a str),
    Name(&'a str),
    EveryCluster,
    Vpc(&'a str),
}

impl Scope<'_> {
    fn kinds(self) -> Vec<Kind> {
        use Kind::*;
        let mut kinds =
            vec![Instance, Interface, Balancer, TargetGroup, SecurityGroup, Subnet, RouteTable, Gateway, Vpc];
        kinds.extend_from_slice(if matches!(self, Self::Vpc(_)) { &[NatGateway] } else { &[Volume, KeyPair] });
        kinds
    }

    fn filter(self, kind: Kind) -> Params {
        let (name, value) = match self {
            Self::Id(id) => (format!("tag:{}", tags::ID), id),
            Self::Name(name) => (format!("tag:{}", tags::CLUSTER), name),
            Self::EveryCluster => ("tag-key".into(), tags::ID),
            Self::Vpc(id) if kind == Kind::Gateway => ("attachment.vpc-id".into(), id),
            Self::Vpc(id) => ("vpc-id".into(), id),
        };
        Params::filters(&[(&name, &[value])])
    }

    /// What is listed gets destroyed, so no server's filter is taken on trust.
    fn holds(self, resource: &Resource) -> bool {
        match self {
            Self::Id(id) => resource.tag(tags::ID) == id,
            Self::Name(name) => resource.tag(tags::CLUSTER) == name && Self::EveryCluster.holds(resource),
            Self::EveryCluster => !resource.tag(tags::ID).is_empty(),
            Self::Vpc(id) => resource.vpc() == id,
        }
    }

    /// With what has ended and is still listed.
    pub async fn list(self, client: &Client, kind: Kind) -> Result<Vec<Resource>, Refusal> {
        let listing = kind.listing();
        let params = if kind.is_elb() { Params::default() } else { self.filter(kind) };
        let items = client.list(listing.call, &params, listing.items).await?;
        let mut found: Vec<Resource> = items.into_iter().map(|item| Resource::new(kind, item)).collect();
        if kind.is_elb() && !matches!(self, Self::Vpc(_)) {
            let id = if let Self::Id(id) = self { id } else { "" };
            found.retain(|found| found.short_id().starts_with(&format!("{NAME_PREFIX}{id}")));
            try_join_all(found.iter_mut().map(|found| read_elb_tags(client, found))).await?;
        }
        found.retain(|found| self.holds(found));
        found.sort_by(|a, b| (a.text("launchTime"), &a.id).cmp(&(b.text("launchTime"), &b.id)));
        Ok(found)
    }
}

async fn read_elb_tags(client: &Client, resource: &mut Resource) -> Result<(), Refusal> {
    let reply = match client.call(Call::DescribeTags, &Params::of("ResourceArns.member.1", &resource.id)).await {
        Err(refusal) if refusal.is_not_found() => return Ok(()),
        answer => answer?,
    };
    let tags = reply.all("TagDescriptions/member/Tags/member");
    resource.tags = tags.into_iter().map(|tag| (tag.text("Key").into(), tag.text("Value").into())).collect();
    Ok(())
}

#[derive(Debug, Default)]
pub(super) struct Inventory {
    pub resources: Vec<Resource>,
    /// Why load balancers could not be listed, for a cluster that has none.
    pub elb_denial: Option<Refusal>,
}

impl Inventory {
    pub async fn take(client: &Client, scope: Scope<'_>) -> Result<Self> {
        let (kinds, mut inventory) = (scope.kinds(), Self::default());
        let lists = join_all(kinds.iter().map(|kind| scope.list(client, *kind))).await;
        for (kind, list) in kinds.into_iter().zip(lists) {
            match list {
                Err(refusal) if kind.is_elb() && refusal.is_denial() => inventory.elb_denial = Some(refusal),
                list => inventory.resources.extend(list?.into_iter().filter(|found| !found.is_gone())),
            }
        }
        // A balancer's security group is made before it and removed after it.
        let may_balance = matches!(scope, Scope::Vpc(_)) || inventory.find(Kind::SecurityGroup, BALANCER).is_some();
        match inventory.elb_denial {
            Some(denial) if may_balance => Err(denial.into()),
            _ => Ok(inventory),
        }
    }

    pub fn staying(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|found| !found.is_going())
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.staying().filter(move |found| found.kind == kind)
    }

    pub fn find(&self, kind: Kind, part: &str) -> Option<&Resource> {
        self.all(kind).find(|found| found.part() == part)
    }

    /// Should there be two, the one that is in use.
    pub fn vpc(&self) -> Option<&Resource> {
        let is_used = |vpc: &&Resource| self.staying().any(|found| found.kind != Kind::Vpc && found.vpc() == vpc.id);
        self.all(Kind::Vpc).find(is_used).or_else(|| self.all(Kind::Vpc).next())
    }

    pub fn gateway(&self) -> Option<&Resource> {
        self.all(Kind::Gateway).min_by_key(|gateway| gateway.vpc().is_empty())
    }

    /// What costs money, a line for each.
    pub fn billed(&self, region: &str) -> Vec<String> {
        let instance = |found: &Resource| {
            let state = if found.is_stopped() { "stopped, with its disk" } else { found.state() };
            let (node, instance_type) = (found.part(), found.text("instanceType"));
            format!("{node}: {}, {instance_type} in {}, {state}", found.title(), found.zone())
        };
        let loose_volumes = self.all(Kind::Volume).filter(|volume| volume.state() == "available");
        let others =
            self.all(Kind::Balancer).chain(loose_volumes).map(|found| format!("{} in {region}", found.title()));
        self.all(Kind::Instance).map(instance).chain(others).collect()
    }
}
