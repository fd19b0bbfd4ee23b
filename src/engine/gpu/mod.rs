//! The cluster's GPUs, where the work needs both the machines and the API.

use serde_json::json;

use super::survey::Member;
use super::{ApiAccess, Engine, Plan};
use crate::change::{Change, StepReport};
use crate::cluster::{DriverOwner, GpuNode, Patience, Rollout};
use crate::failure::{Failure, Result};
use crate::host::{self, Facts, Host, Script};
use crate::recipes::driver::hand_over;

impl Engine<'_> {
    pub(super) fn gpus_in_cluster(&self, members: &[Member]) -> Vec<GpuNode> {
        let of = |member: &Member| {
            // A silent machine most likely is like the others of its pool, which say more than the file does.
            let like_its_pool = || {
                let pool = members.iter().filter(|other| other.node.pool.name == member.node.pool.name);
                let mut guesses = pool.filter_map(|it| GpuNode::as_found(self.spec, &member.node, it.facts.as_ref()?));
                guesses.find(|guess| guess.driver != DriverOwner::HostForNow).map(GpuNode::silent)
            };
            member.facts.is_none().then(like_its_pool).flatten().or_else(|| self.gpu_node(member))
        };
        members.iter().filter(|member| member.node.pool.role.is_member()).filter_map(of).collect()
    }

    pub(super) fn gpu_node(&self, member: &Member) -> Option<GpuNode> {
        match &member.facts {
            Some(facts) => GpuNode::as_found(self.spec, &member.node, facts),
            // A silent machine is taken to be what the file says, so that the others' pods stay as they are.
            None => GpuNode::as_in_file(self.spec, &member.node).map(GpuNode::silent),
        }
    }

    /// What `settle_gpus` would change.
    pub(super) fn gpu_steps(&self, members: &[Member]) -> Vec<StepReport> {
        let report = |(member, gpu): (&Member, GpuNode)| {
            let (name, facts) = (&member.node.name, member.facts.as_ref()?);
            let on_host = host::plan_for_fresh_machine(hand_over::steps(&gpu.gpu, facts));
            let detail = json!({"node": name, "steps": on_host.iter().map(host::Planned::report).collect::<Vec<_>>()});
            let found = match &facts.driver.installed {
                Some(installed) => format!("the host has the driver {}", installed.release),
                None => "the host has what is left of a driver".into(),
            };
            let summary = format!("drain {name}, remove its NVIDIA driver and hand it over to the GPU Operator");
            Some(StepReport::new(format!("gpu/hand-over/{name}"), "hand-over", summary, detail, &Change::update(found)))
        };
        self.to_hand_over(members).filter_map(report).collect()
    }

    /// What `up` must ask about first. It completes "This will ...".
    pub(super) fn gpu_deed(&self, plan: &Plan) -> Option<String> {
        let existing = self.to_hand_over(&plan.members).filter(|(member, _)| !member.is_new());
        let names: Vec<String> = existing.map(|(_, gpu)| gpu.node.name).collect();
        (!names.is_empty()).then(|| {
            let names = names.join(", ");
            format!("drain {names} in turn to remove the host's NVIDIA driver, with a reboot where it is in use")
        })
    }

    /// Runs once every step of the plan is done, and before the cluster is verified.
    pub(super) async fn settle_gpus(&self, plan: &Plan, access: &ApiAccess) -> Result<()> {
        let gpus = self.gpus_in_cluster(&plan.members);
        let Some(rollout) = Rollout::new(&access.api, self.spec, &gpus, Patience::default(), self.progress()) else {
            return Ok(());
        };
        for (_, gpu) in self.to_hand_over(&plan.members) {
            let (host, facts) = reached(plan, &gpu)?;
            let rehearse = async || host.run("remove the host's NVIDIA driver", &hand_over::rehearsal(facts)).await;
            self.retrying(&gpu.node.name, rehearse).await?;
        }
        rollout.run(async |gpu| self.remove_driver(plan, access, gpu).await).await
    }

    fn to_hand_over<'m>(&self, members: &'m [Member]) -> impl Iterator<Item = (&'m Member, GpuNode)> {
        let gpus = members.iter().filter_map(|member| Some((member, self.gpu_node(member)?)));
        gpus.filter(|(_, gpu)| gpu.driver == DriverOwner::HostForNow)
    }

    async fn remove_driver(&self, plan: &Plan, access: &ApiAccess, gpu: &GpuNode) -> Result<()> {
        let (name, (host, facts)) = (&gpu.node.name, reached(plan, gpu)?);
        let mut rebooted = false;
        for planned in host::plan_for_fresh_machine(hand_over::steps(&gpu.gpu, facts)) {
            let planned = self.retrying(name, async || planned.probed_again(host).await).await?;
            if planned.must_run() {
                let summary = planned.step.resource.summary();
                self.announced(name, &summary, async || planned.apply(host, Script::default()).await).await?;
                rebooted |= planned.reboots();
            }
        }
        if rebooted && access.needs_tunnel() && plan.leader().is_some_and(|leader| leader.node.name == *name) {
            return Err(Failure::new("the hand-over is not finished")
                .on(name)
                .cause("its reboot ended the SSH tunnel to the Kubernetes API")
                .cure("run `sheerleg up` again, which goes on from here"));
        }
        Ok(())
    }
}

fn reached<'p>(plan: &'p Plan, gpu: &GpuNode) -> Result<(&'p Host, &'p Facts)> {
    let found = plan.member(&gpu.node.name).and_then(|it| Some((&it.link.as_ref()?.host, it.facts.as_ref()?)));
    found.ok_or_else(|| Failure::new("the machine does not answer").on(&gpu.node.name))
}
