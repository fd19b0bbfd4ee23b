//! The security groups of the nodes and of the load balancer.

use super::api::{Call, Client, Params, Refusal};
use super::build::{Build, Creation};
use super::inventory::{BALANCER, NODES};
use super::network::Network;
use super::resource::{Kind, Resource};
use super::rules::{self, Rule, Rules};
use crate::failure::Result;
use crate::progress::CLUSTER;

pub(super) struct Groups {
    pub nodes: Resource,
    pub balancer: Option<Resource>,
}

impl Build<'_> {
    /// The balancer's rules wait for the nodes' addresses.
    pub(super) async fn security_groups(&self, network: &Network) -> Result<Groups> {
        let nodes = self.group(network, NODES).await?;
        let balancer = match self.aws.spec.provider_balances() {
            true => Some(self.group(network, BALANCER).await?),
            false => self.before.find(Kind::SecurityGroup, BALANCER).cloned(),
        };
        let wanted =
            rules::for_nodes(self.aws.spec, self.allowed, &nodes.id, balancer.as_ref().map(|group| &*group.id));
        self.set_rules(&nodes, NODES, &wanted).await?;
        Ok(Groups { nodes, balancer })
    }

    async fn group(&self, network: &Network, part: &str) -> Result<Resource> {
        let params = Params::of("GroupName", self.unique_name(part))
            .with("GroupDescription", format!("The {part} of cluster {}", self.aws.spec.name))
            .with("VpcId", &network.vpc);
        self.have(Kind::SecurityGroup, part, Creation { call: Call::CreateSecurityGroup, params, reply: "" }).await
    }

    pub(super) async fn set_rules(&self, group: &Resource, part: &str, wanted: &Rules) -> Result<()> {
        let found = Rule::inbound(&group.details);
        if found == *wanted {
            return Ok(());
        }
        let work = async {
            revoke(self.client, Call::RevokeSecurityGroupIngress, &group.id, found.difference(wanted)).await?;
            self.authorize(&group.id, &Vec::from_iter(wanted.difference(&found))).await
        };
        self.announced(CLUSTER, &format!("set who may reach the {part}"), work).await
    }

    async fn authorize(&self, group: &str, rules: &[&Rule]) -> Result<()> {
        const CALL: Call = Call::AuthorizeSecurityGroupIngress;
        if rules.is_empty() {
            return Ok(());
        }
        match self.client.call_patiently(CALL, &Rule::params(group, rules)).await {
            // One rule that is there already fails the whole call.
            Err(refusal) if refusal.is_repetition() => {
                for rule in rules {
                    self.client.ensure(CALL, &Rule::params(group, &[rule])).await?;
                }
                Ok(())
            }
            answer => Ok(answer.map(drop)?),
        }
    }
}

/// One at a time, since one rule that is gone already would fail the others.
pub(super) async fn revoke(
    client: &Client,
    call: Call,
    group: &str,
    rules: impl Iterator<Item = &Rule>,
) -> Result<(), Refusal> {
    for rule in rules {
        client.undo(call, &Rule::params(group, &[rule])).await?;
    }
    Ok(())
}
