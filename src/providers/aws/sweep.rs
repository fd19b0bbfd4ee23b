//! What is asked of a region with no cluster's file in hand.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::api::Client;
use super::images::{Image, Wish};
use super::inventory::{Inventory, Scope};
use super::resource::{Kind, Resource};
use super::teardown::Teardown;
use super::{github, tags};
use crate::catalog::aws::is_id;
use crate::catalog::{Arch, Os};
use crate::failure::{Failure, Result};
use crate::providers::Work;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    Sheerleg,
    Holodeck,
    Unknown,
}

/// A cluster, or a VPC with all that is in it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    pub id: String,
    pub name: String,
    pub made_by: Maker,
    pub owner: Option<String>,
    pub expires: Option<Timestamp>,
    pub instances: usize,
    /// The cluster that a VPC belongs to, whose key pair is outside it.
    #[serde(skip)]
    cluster: Option<String>,
    /// The repository and the number of the workflow run that made it.
    #[serde(skip)]
    run: Option<(String, String)>,
}

impl Leftover {
    fn of_cluster(id: &str, resources: &[&Resource]) -> Self {
        let tag = |key| resources.first().map(|found| found.tag(key).replace(char::is_control, " "));
        // One resource with no expiry, or a later one, means that an `up` has since said so.
        let expiries: Option<Vec<Timestamp>> =
            resources.iter().map(|found| found.tag(tags::EXPIRES).parse().ok()).collect();
        Self {
            id: id.into(),
            name: tag(tags::CLUSTER).unwrap_or_default(),
            made_by: Maker::Sheerleg,
            owner: tag(tags::OWNER),
            expires: expiries.and_then(|expiries| expiries.into_iter().max()),
            instances: resources.iter().filter(|found| found.kind == Kind::Instance).count(),
            cluster: Some(id.into()),
            run: None,
        }
    }

    fn of_vpc(vpc: &Resource, instances: usize) -> Self {
        let tag = |key| Some(vpc.tag(key).replace(char::is_control, " ")).filter(|value| !value.is_empty());
        let made_by = match tag(tags::ID) {
            Some(_) => Maker::Sheerleg,
            None if is_holodecks(vpc) => Maker::Holodeck,
            None => Maker::Unknown,
        };
        Self {
            id: vpc.id.clone(),
            name: tag(tags::CLUSTER).or_else(|| tag("Name")).unwrap_or_default(),
            made_by,
            owner: tag(tags::OWNER).or_else(|| tag("Actor")),
            expires: vpc.tag(tags::EXPIRES).parse().ok(),
            instances,
            cluster: tag(tags::ID),
            run: tag("GitHubRepository").zip(tag("GitHubRunId")),
        }
    }

    /// Refuses while the workflow run that made it goes on. Says so if that cannot be asked.
    pub async fn check_workflow(&self) -> Result<Option<String>> {
        let Some((repository, run)) = &self.run else { return Ok(None) };
        match github::has_ended(repository, run).await? {
            Some(true) => Ok(None),
            Some(false) => {
                Err(Failure::new(format!("{} belongs to run {run} of {repository}, which goes on", self.id))
                    .cure("wait for its end, or add --force"))
            }
            None => Ok(Some(format!("GITHUB_TOKEN is not set, so run {run} of {repository} is taken to have ended"))),
        }
    }
}

pub(super) fn is_holodecks(resource: &Resource) -> bool {
    resource.tag("Project") == "holodeck"
}

pub struct Region(Client);

impl Region {
    /// What is absent comes from the environment.
    pub async fn open(name: Option<&str>, profile: Option<&str>) -> Result<Self> {
        Client::new(name, profile).await.map(Self)
    }

    pub fn name(&self) -> &str {
        self.0.region()
    }

    pub async fn image(&self, os: &Os, arch: Arch) -> Result<Image> {
        Wish { os: Some(os), arch, image: None, owner: None }.resolve(&self.0).await
    }

    /// Whoever made them.
    pub async fn expired(&self) -> Result<Vec<Leftover>> {
        let mut clusters = self.clusters(Scope::EveryCluster).await?;
        clusters.retain(has_expired);
        Ok(clusters)
    }

    /// By a VPC's id or a cluster's. Absent if it is gone.
    pub async fn find(&self, id: &str) -> Result<Option<Leftover>> {
        if !is_id("vpc", id) {
            return Ok(self.clusters(Scope::Id(id)).await?.pop());
        }
        let scope = Scope::Vpc(id);
        let (vpcs, instances) =
            futures::try_join!(scope.list(&self.0, Kind::Vpc), scope.list(&self.0, Kind::Instance))?;
        Ok(vpcs.first().map(|vpc| Leftover::of_vpc(vpc, instances.iter().filter(|found| !found.is_going()).count())))
    }

    /// Asks again, since an `up` may have moved the expiry while the user was asked or others were removed.
    pub async fn is_still_expired(&self, leftover: &Leftover) -> Result<bool> {
        Ok(self.find(&leftover.id).await?.is_none_or(|now| has_expired(&now)))
    }

    pub async fn remove(&self, leftover: &Leftover, patience: Duration, work: &Work<'_>) -> Result<()> {
        let vpc = is_id("vpc", &leftover.id).then_some(Scope::Vpc(&leftover.id));
        for scope in vpc.into_iter().chain(leftover.cluster.as_deref().map(Scope::Id)) {
            Teardown { client: &self.0, scope, work, patience, requests: None }.run().await?;
        }
        Ok(())
    }

    async fn clusters(&self, scope: Scope<'_>) -> Result<Vec<Leftover>> {
        let inventory = Inventory::take(&self.0, scope).await?;
        let mut clusters: BTreeMap<&str, Vec<&Resource>> = BTreeMap::new();
        inventory.staying().for_each(|found| clusters.entry(found.tag(tags::ID)).or_default().push(found));
        Ok(clusters.iter().map(|(id, resources)| Leftover::of_cluster(id, resources)).collect())
    }
}

fn has_expired(cluster: &Leftover) -> bool {
    cluster.expires.is_some_and(|expiry| expiry <= Timestamp::now())
}
