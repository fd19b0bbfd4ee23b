//! cleanup and os ami: what is asked of AWS with no cluster in hand.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::lifecycle::confirm;
use super::{Ending, Error, Exit, Shell, render, until_interrupted};
use crate::catalog::aws::is_id;
use crate::catalog::{Arch, Os};
use crate::failure::{Failure, Result};
use crate::progress::{CLUSTER, Event, Progress};
use crate::providers::Work;
use crate::providers::aws::{Leftover, Maker, Region};

#[derive(Debug, Args)]
pub struct Place {
    /// The region [default: AWS_REGION, or the profile's]
    #[arg(short, long)]
    region: Option<String>,

    /// The profile to take credentials from [default: the standard chain]
    #[arg(long)]
    profile: Option<String>,
}

impl Place {
    async fn open(&self) -> Result<Region> {
        Region::open(self.region.as_deref(), self.profile.as_deref()).await
    }
}

#[derive(Debug, Args)]
pub struct Cleanup {
    /// A VPC's id, or a cluster's from its tag sheerleg:id
    #[arg(value_name = "ID", value_parser = id, required_unless_present = "expired", conflicts_with = "expired")]
    ids: Vec<String>,

    /// Remove every cluster of the region whose ttl has run out
    #[arg(long)]
    expired: bool,

    #[command(flatten)]
    place: Place,

    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    /// Remove a VPC even if its workflow still runs, or neither sheerleg nor Holodeck made it
    #[arg(short, long)]
    force: bool,

    /// How long to wait for each to go
    #[arg(short, long, default_value = "15m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
}

#[derive(Debug, Args)]
pub struct Ami {
    /// An id from `sheerleg os list`
    id: Os,

    #[command(flatten)]
    place: Place,

    /// x86_64 or arm64
    #[arg(short, long, default_value = "x86_64")]
    arch: Arch,
}

fn id(text: &str) -> Result<String, &'static str> {
    let is_cluster = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_cluster || is_id("vpc", text))
        .then(|| text.into())
        .ok_or("give an id such as vpc-0a1b2c3d; `down` takes a name")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let positive = text.parse().ok().filter(jiff::SignedDuration::is_positive);
    positive.map(|duration| duration.unsigned_abs()).ok_or("give a duration such as 15m or 1h30m")
}

pub(super) async fn cleanup(shell: &Shell, arguments: &Cleanup) -> Ending {
    let failures = until_interrupted(sweep(shell, arguments)).await?;
    if failures.is_empty() { Ok(Exit::Done) } else { Err(Error::Run(failures)) }
}

/// One that fails holds up no other.
async fn sweep(shell: &Shell, arguments: &Cleanup) -> Result<Vec<Failure>> {
    let region = arguments.place.open().await?;
    let (mut chosen, mut failures) = (Vec::new(), Vec::new());
    if arguments.expired {
        chosen = region.expired().await?;
    }
    for id in &arguments.ids {
        match choose(shell, &region, id, arguments.force).await {
            Ok(found) => chosen.extend(found),
            Err(failure) => failures.push(failure),
        }
    }
    if !arguments.dry_run {
        // Holodeck asks nothing about a VPC that is named, and scripts rely on that.
        let doubtful = chosen.iter().filter(|found| found.made_by == Maker::Unknown || !is_id("vpc", &found.id));
        let doubtful: Vec<String> = doubtful.map(title).collect();
        if !doubtful.is_empty() && !arguments.yes {
            confirm(shell, &format!("destroy {} in {}, and all data there", doubtful.join(", "), region.name()))
                .await?;
        }
        shell.display.narrate();
        for leftover in std::mem::take(&mut chosen) {
            match remove(shell, &region, &leftover, arguments).await {
                Ok(was_removed) => chosen.extend(was_removed.then_some(leftover)),
                Err(failure) => failures.push(failure.on(leftover.id)),
            }
        }
        shell.display.clear();
    }
    let document = json!({"region": region.name(), "dryRun": arguments.dry_run, "removed": chosen, "errors": failures});
    shell.output.result(&document, |_| {
        let verb = if arguments.dry_run { "Would remove" } else { "Removed" };
        let lines: Vec<String> = chosen.iter().map(|found| format!("{verb} {}.", title(found))).collect();
        if lines.is_empty() { format!("{verb} nothing in {}.", region.name()) } else { lines.join("\n") }
    })?;
    Ok(failures)
}

async fn choose(shell: &Shell, region: &Region, id: &str, force: bool) -> Result<Option<Leftover>> {
    let warn = |text: &str| shell.display.report(id, Event::Warning(text));
    let Some(found) = region.find(id).await? else {
        warn(&format!("there is none in {}", region.name()));
        return Ok(None);
    };
    if !force {
        if found.made_by == Maker::Unknown {
            return Err(Failure::usage(format!("neither sheerleg nor Holodeck made {}", title(&found)))
                .cure("to destroy it with all that is in it, add --force, and then confirm"));
        }
        if let Some(doubt) = found.check_workflow().await? {
            warn(&doubt);
        }
    }
    Ok(Some(found))
}

async fn remove(shell: &Shell, region: &Region, leftover: &Leftover, arguments: &Cleanup) -> Result<bool> {
    if arguments.expired && !region.is_still_expired(leftover).await? {
        shell.display.report(CLUSTER, Event::Warning(&format!("{} was renewed meanwhile, and stays", leftover.name)));
        return Ok(false);
    }
    let work = Work { parallel: shell.parallel, progress: &shell.display };
    region.remove(leftover, arguments.timeout, &work).await.map(|()| true)
}

fn title(found: &Leftover) -> String {
    let facts = [
        Some(found.name.clone()).filter(|name| !name.is_empty()),
        Some(render::count(found.instances, "instance")),
        found.owner.as_ref().map(|owner| format!("made by {owner}")),
        found.expires.map(|expiry| format!("expiry {expiry}")),
    ];
    format!("{} ({})", found.id, Vec::from_iter(facts.into_iter().flatten()).join(", "))
}

pub(super) async fn ami(shell: &Shell, arguments: &Ami) -> Ending {
    let Ami { id: os, place, arch } = arguments;
    let region = place.open().await?;
    let image = region.image(os, *arch).await?;
    let document = json!({
        "os": os.id, "region": region.name(), "arch": arch, "imageId": image.id, "name": image.name, "user": os.cloud_user,
    });
    shell.output.result(&document, |_| image.id.clone())?;
    Ok(Exit::Done)
}
