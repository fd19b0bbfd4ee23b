//! The cluster's GPUs, where the work needs both the machines and the API.

use super::survey::Member;
use super::{ApiAccess, Engine, Plan};
use crate::change::StepReport;
use crate::cluster::GpuNode;
use crate::failure::Result;
use crate::recipes;

impl Engine<'_> {
    pub(super) fn gpus_in_cluster(&self, members: &[Member]) -> Vec<GpuNode> {
        members.iter().filter(|member| member.node.pool.role.is_member()).filter_map(|m| self.gpu_node(m)).collect()
    }

    pub(super) fn gpu_node(&self, member: &Member) -> Option<GpuNode> {
        let (spec, node) = (self.spec, &member.node);
        match &member.facts {
            Some(facts) => Some(GpuNode {
                gpu: recipes::gpu_of(spec, node, facts)?.clone(),
                cdi: recipes::toolkit::pods_can_use_cdi(spec, node, Some(facts)),
                node: node.clone(),
            }),
            // A machine that does not answer is taken to be what the file says, so that the others' pods stay as they are.
            None => GpuNode::as_in_file(spec, node),
        }
    }

    /// What `settle_gpus` would change.
    pub(super) fn gpu_steps(&self, _members: &[Member]) -> Vec<StepReport> {
        Vec::new()
    }

    /// What `up` must ask about first. It completes "This will ...".
    pub(super) fn gpu_deed(&self, _plan: &Plan) -> Option<String> {
        None
    }

    /// Runs once every step of the plan is done, and before the cluster is verified.
    pub(super) async fn settle_gpus(&self, _plan: &Plan, _access: &ApiAccess) -> Result<()> {
        Ok(())
    }
}
