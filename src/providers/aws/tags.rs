//! The tags by which a cluster is found when nothing else is known of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::api::{Call, Params};
use super::build::Build;
use super::resource::Resource;
use crate::failure::Result;
use crate::progress::CLUSTER as WHOLE;
use crate::spec;

pub(super) type Tags = BTreeMap<String, String>;

pub(super) const CLUSTER: &str = "sheerleg:cluster";
/// Random, so that clusters of one name are told apart.
pub(super) const ID: &str = "sheerleg:id";
pub(super) const OWNER: &str = "sheerleg:owner";
pub(super) const PART: &str = "sheerleg:part";
pub(super) const EXPIRES: &str = "sheerleg:expires";
const TTL: &str = "sheerleg:ttl";
/// On instances: what the file asked for, and the OS that this turned out to be.
pub(super) const IMAGE: &str = "sheerleg:image";
pub(super) const DISK: &str = "sheerleg:disk";
pub(super) const OS: &str = "sheerleg:os";

/// How many resources one call tags.
const BATCH: usize = 200;

pub(super) fn records(tags: &Tags) -> impl Iterator<Item = Params> {
    tags.iter().map(|(key, value)| Params::of("Key", key).with("Value", value))
}

pub(super) fn specifications(type_names: &[&str], tags: &Tags) -> Params {
    let specification = |name| Params::of("ResourceType", name).records("Tag", records(tags));
    Params::default().records("TagSpecification", type_names.iter().map(specification))
}

/// What the file says of every resource's tags.
pub(super) struct Stamp {
    pub wanted: Tags,
    /// Keys that an earlier file set. Those that other people add are left alone.
    unwanted: BTreeSet<String>,
}

impl Stamp {
    pub fn new(settings: &spec::Aws, earlier_keys: &BTreeSet<String>) -> Self {
        let mut wanted = settings.tags.clone();
        if let Some(ttl) = settings.ttl {
            wanted.insert(TTL.into(), format!("{}s", ttl.as_secs()));
            let expires = Timestamp::now().checked_add(ttl).unwrap_or(Timestamp::MAX);
            wanted.insert(EXPIRES.into(), format!("{expires:.0}"));
        }
        let mut unwanted = earlier_keys.clone();
        unwanted.extend([TTL, EXPIRES].map(String::from));
        unwanted.retain(|key| !wanted.contains_key(key));
        Self { wanted, unwanted }
    }

    /// The keys that differ. Every `up` moves the expiry, so a plan does not count that.
    pub fn differences<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a str> {
        self.lacking(resource).chain(self.surplus(resource)).filter(|key| *key != EXPIRES)
    }

    fn lacking<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a str> {
        self.wanted.iter().filter(|(key, value)| resource.tags.get(*key) != Some(value)).map(|(key, _)| key.as_str())
    }

    fn surplus<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a str> {
        self.unwanted.iter().filter(|key| resource.tags.contains_key(*key)).map(String::as_str)
    }
}

impl Build<'_> {
    pub(super) async fn retag(&self) -> Result<()> {
        let stamp = &self.stamp;
        let differs = |found: &&Resource| stamp.lacking(found).chain(stamp.surplus(found)).next().is_some();
        let (balancing, others): (Vec<_>, Vec<_>) =
            self.before.staying().filter(differs).partition(|found| found.kind.is_elb());
        if balancing.is_empty() && others.is_empty() {
            return Ok(());
        }
        let task = stamp.wanted.get(EXPIRES).map_or("update the tags".into(), |at| format!("tag it to expire at {at}"));
        let work = async {
            for batch in balancing.chunks(1).chain(others.chunks(BATCH)) {
                self.retag_batch(batch).await?;
            }
            Ok(())
        };
        self.announced(WHOLE, &task, work).await
    }

    async fn retag_batch(&self, batch: &[&Resource]) -> Result<()> {
        let is_elb = batch.iter().any(|found| found.kind.is_elb());
        let list = if is_elb { "ResourceArns.member" } else { "ResourceId" };
        let ids = Params::default().list(list, batch.iter().map(|found| &found.id));
        let surplus: BTreeSet<&str> = batch.iter().flat_map(|found| self.stamp.surplus(found)).collect();
        let (set, keys) = (records(&self.stamp.wanted), surplus.iter().map(|key| Params::of("Key", key)));
        let (add, remove) = match is_elb {
            true => (
                (Call::AddTags, ids.clone().records("Tags.member", set)),
                (Call::RemoveTags, ids.list("TagKeys.member", &surplus)),
            ),
            false => {
                ((Call::CreateTags, ids.clone().records("Tag", set)), (Call::DeleteTags, ids.records("Tag", keys)))
            }
        };
        // Removed first, to make room.
        for ((call, params), is_idle) in [(remove, surplus.is_empty()), (add, self.stamp.wanted.is_empty())] {
            if !is_idle {
                self.client.ensure(call, &params).await?;
            }
        }
        Ok(())
    }
}
