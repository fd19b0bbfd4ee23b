//! Which of a region's resources are this cluster's, with its state or without.

use std::collections::{BTreeMap, BTreeSet};

use super::api::{Call, Client, Params};
use super::intent::Intent;
use super::inventory::{Inventory, Scope};
use super::{Aws, tags};
use crate::catalog::aws::fits_balancer_tag;
use crate::failure::{Failure, Result};

const LONGEST_OWNER: usize = 256;

pub(super) struct Account {
    pub client: Client,
    pub id: String,
    /// The login on this machine and the principal in AWS. Teams share either, and seldom both.
    pub owner: String,
}

pub(super) struct Found<'a> {
    pub account: &'a Account,
    /// Absent until something is made.
    pub id: Option<String>,
    pub earlier_tag_keys: BTreeSet<String>,
    pub inventory: Inventory,
    /// The id and the owner of other people's clusters of this name.
    pub namesakes: BTreeMap<String, String>,
}

impl Aws<'_> {
    /// In the region on record, if there is one: that is where the machines are.
    pub(super) async fn account(&self) -> Result<&Account> {
        let open = async || {
            let intent = Intent::load(self.store)?;
            let region = intent.as_ref().map(|intent| &intent.region).or(self.settings.region.as_ref());
            let client = Client::new(region.map(String::as_str), self.settings.profile.as_deref()).await?;
            let caller = client.call(Call::GetCallerIdentity, &Params::default()).await?;
            let id = caller.text("Account").to_owned();
            if let Some(recorded) = intent.map(|intent| intent.account).filter(|recorded| *recorded != id) {
                return Err(Failure::usage(format!("cluster {} is in the AWS account {recorded}", self.spec.name))
                    .cause(format!("these credentials are for {id}"))
                    .cure("use the credentials or the profile that made it"));
            }
            Ok(Account { client, id, owner: owner(caller.text("Arn")) })
        };
        self.account.get_or_try_init(open).await
    }

    pub(super) async fn locate(&self) -> Result<Found<'_>> {
        let account = self.account().await?;
        if let Some(Intent { id, tag_keys, .. }) = Intent::load(self.store)? {
            let inventory = Inventory::take(&account.client, Scope::Id(&id)).await?;
            return Ok(Found { account, id: Some(id), earlier_tag_keys: tag_keys, inventory, namesakes: [].into() });
        }
        let mut inventory = Inventory::take(&account.client, Scope::Name(&self.spec.name)).await?;
        let owners = inventory.staying().map(|found| (found.tag(tags::ID).into(), found.tag(tags::OWNER).into()));
        let (own, namesakes): (BTreeMap<String, String>, _) = owners.partition(|(_, owner)| *owner == account.owner);
        let ids: Vec<String> = own.into_keys().collect();
        if ids.len() > 1 {
            let region = account.client.region();
            return Err(Failure::usage(format!(
                "you have {} clusters named {} in {region}",
                ids.len(),
                self.spec.name
            ))
            .cause(format!("no state here says which is meant: {}", ids.join(", ")))
            .cure(format!("choose another name, or remove one with `sheerleg cleanup -r {region} ID`")));
        }
        let id = ids.into_iter().next();
        inventory.resources.retain(|found| Some(found.tag(tags::ID)) == id.as_deref());
        Ok(Found { account, id, earlier_tag_keys: [].into(), inventory, namesakes })
    }
}

/// A role's session gets a new name at each login, unless single sign-on names it after the person.
fn owner(arn: &str) -> String {
    let is_passing_session = arn.contains(":assumed-role/") && !arn.contains("/AWSReservedSSO_");
    let principal = arn.rsplit_once('/').filter(|_| is_passing_session).map_or(arn, |(role, _)| role);
    let login = whoami::username().unwrap_or_else(|_| "unknown".into());
    format!("{login} as {principal}").chars().filter(|c| fits_balancer_tag(*c)).take(LONGEST_OWNER).collect()
}
