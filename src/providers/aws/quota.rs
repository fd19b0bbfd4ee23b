//! Whether the account's quotas leave room for what is to be started.

use std::collections::{BTreeMap, BTreeSet};

use super::Aws;
use super::api::{Call, Client, Params, Refusal};
use super::order::instance_type;
use super::resource::{Kind, Resource};
use crate::catalog::aws::VcpuQuota;
use crate::failure::{Failure, Result};
use crate::progress::CLUSTER;
use crate::spec::Node;

const RULES_QUOTA: &str = "L-0EA8095F";
const USUAL_RULES: u64 = 60;
/// How many types one call describes.
const BATCH: usize = 100;

impl Aws<'_> {
    pub(super) async fn check_vcpus(&self, client: &Client, starting: &[&Node]) -> Result<Vec<Failure>> {
        let wanted: Vec<(&str, bool)> =
            starting.iter().map(|node| (instance_type(&node.pool), node.pool.spot)).collect();
        let mut limits = BTreeMap::new();
        for quota in BTreeSet::from_iter(wanted.iter().filter_map(|(name, spot)| VcpuQuota::of(name, *spot))) {
            limits.extend(self.limit(client, "ec2", quota.code).await.map(|limit| (quota, limit)));
        }
        if limits.is_empty() {
            return Ok(Vec::new());
        }
        let running = running_instances(client).await?;
        let mut used: Vec<(&str, bool)> =
            running.iter().map(|found| (found.text("instanceType"), found.is_spot())).collect();
        used.retain(|(name, spot)| VcpuQuota::of(name, *spot).is_some_and(|quota| limits.contains_key(&quota)));
        let sizes = vcpus(client, wanted.iter().chain(&used).map(|(name, _)| *name).collect()).await?;
        let objection = |(quota, limit): (VcpuQuota, u64)| {
            let total = |instances: &[(&str, bool)]| -> u64 {
                let counted = instances.iter().filter(|(name, spot)| VcpuQuota::of(name, *spot) == Some(quota));
                counted.filter_map(|(name, _)| sizes.get(*name)).sum()
            };
            let (needed, used, market) = (total(&wanted), total(&used), if quota.spot { "spot" } else { "on-demand" });
            (needed + used > limit).then(|| {
                Failure::usage(format!("the vCPU quota for {market} {} instances is too low", quota.class))
                    .cause(format!(
                        "it is {limit} in {}, {used} are in use, and {needed} more are needed",
                        client.region()
                    ))
                    .cure(raise(client, "ec2", quota.code, needed + used))
            })
        };
        Ok(limits.into_iter().filter_map(objection).collect())
    }

    pub(super) async fn check_rules(&self, client: &Client, rules: u64) -> Option<Failure> {
        if rules <= USUAL_RULES {
            return None;
        }
        let limit = self.limit(client, "vpc", RULES_QUOTA).await.filter(|limit| rules > *limit)?;
        let failure = Failure::usage(format!("a security group needs {rules} rules, and may have {limit}"))
            .cause("it has rules for each network of `allowFrom`, and a public load balancer's has one for each node");
        Some(failure.cure(raise(client, "vpc", RULES_QUOTA, rules)))
    }

    /// A quota that cannot be read stops nothing, since AWS enforces it anyway.
    async fn limit(&self, client: &Client, service: &str, code: &str) -> Option<u64> {
        match client.call(Call::GetServiceQuota, &Params::of("ServiceCode", service).with("QuotaCode", code)).await {
            Ok(reply) => reply.text("Quota/Value").parse::<f64>().ok().map(|limit| limit as u64),
            Err(refusal) => {
                let cause = Failure::from(refusal).parts().cause.clone().unwrap_or_default();
                self.warn(CLUSTER, format!("the quota {code} was not checked: {cause}"));
                None
            }
        }
    }
}

fn raise(client: &Client, service: &str, code: &str, value: u64) -> String {
    format!(
        "ask for more: aws service-quotas request-service-quota-increase --region {} --service-code {service} \
         --quota-code {code} --desired-value {value}",
        client.region()
    )
}

/// The whole account's. Capacity Blocks and dedicated hosts have quotas of their own.
async fn running_instances(client: &Client) -> Result<Vec<Resource>, Refusal> {
    let params = Params::filters(&[("instance-state-name", &["pending", "running"])]).with("MaxResults", 1000);
    let listed = client.list(Call::DescribeInstances, &params, Kind::Instance.listing().items).await?;
    let counted = listed.into_iter().filter(|found| {
        matches!(found.text("instanceLifecycle"), "" | "spot") && found.text("placement/tenancy") != "host"
    });
    Ok(counted.map(|found| Resource::new(Kind::Instance, found)).collect())
}

async fn vcpus(client: &Client, types: BTreeSet<&str>) -> Result<BTreeMap<String, u64>, Refusal> {
    let mut sizes = BTreeMap::new();
    for batch in Vec::from_iter(types).chunks(BATCH) {
        let params = Params::default().list("InstanceType", batch);
        for found in client.list(Call::DescribeInstanceTypes, &params, "instanceTypeSet/item").await? {
            sizes.insert(found.text("instanceType").into(), found.text("vCpuInfo/defaultVCpus").parse().unwrap_or(0));
        }
    }
    Ok(sizes)
}
