//! Sees the operator through what was applied: until every node runs the wanted driver, or one fails.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;

use super::labels::{
    DEPLOY_DRIVER, DEPLOY_OPERANDS, HANDING_OVER, SKIP_UPGRADE, UPGRADE_FAILED, UPGRADE_REQUIRED, is_marked, label,
};
use super::sight::READ_ITS_LOG;
use super::upgrade::{self, Stage};
use super::{DriverOwner, GpuNode, Operator, Sight, Stack};
use crate::cluster::node_marks::API_RESTART;
use crate::cluster::trouble::{self, Crashes, node_of};
use crate::cluster::{Api, Patience, poll, verify};
use crate::failure::{Failure, Result, Severity};
use crate::progress::{CLUSTER, Event, Progress};
use crate::spec::Spec;

pub struct Rollout<'a> {
    pub(super) api: &'a Api,
    pub(super) spec: &'a Spec,
    pub(super) operator: Box<Operator>,
    pub(super) patience: Patience,
    pub(super) progress: &'a dyn Progress,
    nodes: &'a [GpuNode],
}

/// What one wait is for.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// These nodes run the wanted driver. The others may be in any state.
    Drivers(&'a [&'a str]),
    OperatorReady,
}

/// What one wait remembers from look to look.
struct Watch {
    /// The operator's patience starts anew whenever a node gets somewhere that it has not been.
    last_step: Instant,
    reached: HashSet<(String, Stage)>,
    /// The stage on screen of each node that is at work, and since when it has been at work.
    shown: HashMap<String, (Stage, Instant)>,
    /// The nodes that failed in an earlier run have been given another chance.
    has_retried: bool,
    /// Those of them that are still marked as failed.
    recovering: HashSet<String>,
    last_said: String,
    crashes: Crashes,
}

impl<'a> Rollout<'a> {
    /// Absent for a cluster without the operator.
    pub fn new(
        api: &'a Api,
        spec: &'a Spec,
        nodes: &'a [GpuNode],
        patience: Patience,
        progress: &'a dyn Progress,
    ) -> Option<Self> {
        let Stack::Operator(operator) = Stack::of(spec, nodes)? else { return None };
        Some(Self { api, spec, operator, patience, progress, nodes })
    }

    /// Safe to cut short, and to run again. `remove_driver` is called for a drained node whose host still has one.
    pub async fn run(&self, remove_driver: impl AsyncFn(&GpuNode) -> Result<()>) -> Result<()> {
        let outcome = self.run_in_turn(remove_driver).await;
        outcome.map_err(|failure| failure.with_severity(Severity::Failed))
    }

    async fn run_in_turn(&self, remove_driver: impl AsyncFn(&GpuNode) -> Result<()>) -> Result<()> {
        let say = |doing: &str| self.progress.report(CLUSTER, Event::Doing(doing));
        if !verify::pods_can_run(self.api, self.spec, self.patience, &say).await? {
            return Ok(());
        }
        say("wait for the GPU Operator");
        let sight = self.look().await?;
        let has_begun = |gpu: &GpuNode| sight.nodes.get(&gpu.node.name).is_some_and(|it| is_marked(it, HANDING_OVER));
        let (mut to_hand_over, others): (Vec<&GpuNode>, Vec<_>) =
            self.nodes.iter().partition(|gpu| gpu.driver == DriverOwner::HostForNow || has_begun(gpu));
        let is_switched_off = |name: &str| {
            let is_off = |node| [DEPLOY_DRIVER, DEPLOY_OPERANDS].iter().any(|key| label(node, key) == Some("false"));
            sight.nodes.get(name).is_some_and(is_off)
        };
        let with_driver = others.iter().filter(|gpu| !gpu.host_has_driver() && self.operator.runs_drivers());
        let names: Vec<&str> =
            with_driver.map(|gpu| gpu.node.name.as_str()).filter(|it| !is_switched_off(it)).collect();
        self.reach(Goal::Drivers(&names)).await?;

        to_hand_over.sort_by_key(|gpu| !has_begun(gpu));
        for gpu in to_hand_over {
            self.hand_over(gpu, &remove_driver).await?;
        }
        self.reach(Goal::OperatorReady).await
    }

    /// The toolkit restarts the runtime, and with RKE2 the API server. One that is starting may even forbid a read.
    pub(super) async fn look(&self) -> Result<Sight> {
        poll::until(API_RESTART, async || Sight::take(self.api).await.map_err(Failure::transient)).await
    }

    pub(super) async fn reach(&self, goal: Goal<'_>) -> Result<()> {
        let mut watch = Watch {
            last_step: Instant::now(),
            reached: HashSet::new(),
            shown: HashMap::new(),
            has_retried: false,
            recovering: HashSet::new(),
            last_said: String::new(),
            crashes: Crashes::default(),
        };
        let outcome = poll::until(Duration::MAX, async || {
            let look = async || self.look().await.map_err(|failure| failure.with_severity(Severity::Failed));
            let mut sight = look().await?;
            if let (Goal::Drivers(names), false, Ok(())) = (goal, watch.has_retried, sight.is_up_to_date()) {
                for name in names {
                    if upgrade::retry(self.api, &sight, name).await? {
                        watch.recovering.insert(name.to_string());
                    }
                }
                (watch.has_retried, watch.last_step) = (true, Instant::now());
                sight = look().await?;
            }
            match self.judge(goal, &sight, &mut watch).await {
                Err(failure) if !failure.is_transient() || watch.last_step.elapsed() >= self.patience.operator => {
                    Err(self.give_up(goal, &sight, failure.with_severity(Severity::Failed)).await)
                }
                outcome => outcome,
            }
        });
        let outcome = outcome.await;
        for name in watch.shown.keys() {
            let failure = outcome.as_ref().err().filter(|failure| failure.parts().node.as_ref() == Some(name));
            self.progress.report(name, failure.map_or(Event::Finished, Event::Failed));
        }
        outcome
    }

    /// Transient while the goal may yet be reached.
    async fn judge(&self, goal: Goal<'_>, sight: &Sight, watch: &mut Watch) -> Result<()> {
        let (verdict, is_up_to_date) = match (goal, sight.is_up_to_date()) {
            (_, Err(behind)) => (Err(behind), false),
            (Goal::Drivers(names), Ok(())) => (self.judge_drivers(names, sight, watch).await, true),
            (Goal::OperatorReady, Ok(())) => (sight.readiness(), true),
        };
        let Err(failure) = verdict else { return Ok(()) };
        if let Some(cause) = unreadiness(sight)
            && cause != watch.last_said
        {
            self.progress.report(CLUSTER, Event::Doing(&format!("wait for the GPU Operator ({cause})")));
            watch.last_said = cause;
        }
        // Until the operator has caught up, only its own pods can be at fault.
        let suspects = suspects(goal, sight).filter(|pod| is_up_to_date || sight.order_of(pod).is_none());
        match watch.crashes.lasting(suspects, self.patience.crash).filter(|_| failure.is_transient()) {
            Some(pod) => {
                let failure = Failure::new("a pod of the GPU Operator does not start");
                Err(node_of(pod).into_iter().fold(failure, Failure::on))
            }
            None => Err(failure),
        }
    }

    async fn judge_drivers(&self, names: &[&str], sight: &Sight, watch: &mut Watch) -> Result<()> {
        let recovering = &mut watch.recovering;
        let stages = names.iter().map(|name| match upgrade::stage(sight, name, self.operator.upgrades_drivers()) {
            Stage::Failed if recovering.contains(*name) => (*name, Stage::Busy("recovering".into())),
            stage => {
                recovering.remove(*name);
                (*name, stage)
            }
        });
        let mut stages: Vec<(&str, Stage)> = stages.collect();
        stages.iter().for_each(|(name, stage)| self.show(name, stage, watch));

        // What decides comes first. A node that only waits for its turn is not the one that holds things up.
        stages.sort_by_key(|(_, stage)| match stage {
            Stage::Failed => 0,
            Stage::Busy(doing) if doing != UPGRADE_REQUIRED => 1,
            Stage::Busy(_) => 2,
            Stage::Held => 3,
            Stage::Skipped => 4,
            Stage::Ready => 5,
        });
        match stages.first() {
            Some((name, Stage::Failed)) => Err(upgrade_failed(sight, name)),
            Some((name, Stage::Busy(doing))) => Err(Failure::new("the NVIDIA driver is not ready in time")
                .on(*name)
                .cause(match unreadiness(sight) {
                    Some(cause) => format!("it is still {doing}, and {cause}"),
                    None => format!("it is still {doing}"),
                })
                .cure(READ_ITS_LOG)
                .transient()),
            Some((name, Stage::Held)) => {
                upgrade::release(self.api, sight).await?;
                Err(Failure::new("the driver's rollout does not go on").on(*name).transient())
            }
            Some((name, Stage::Skipped)) => Err(Failure::new("the node keeps its previous NVIDIA driver")
                .on(*name)
                .cause(format!("it has the label {SKIP_UPGRADE}, or driver.upgradePolicy.autoUpgrade is off"))
                .cure("let the operator upgrade it; or drain it, delete its driver's pod and uncordon it")),
            Some((_, Stage::Ready)) | None => upgrade::release(self.api, sight).await,
        }
    }

    fn show(&self, name: &str, stage: &Stage, watch: &mut Watch) {
        if watch.reached.insert((name.into(), stage.clone())) {
            watch.last_step = Instant::now();
        }
        let state = match stage {
            Stage::Ready => {
                if let Some((_, since)) = watch.shown.remove(name) {
                    self.progress.report(name, Event::Did("the operator's driver", since.elapsed()));
                    self.progress.report(name, Event::Finished);
                }
                return;
            }
            Stage::Busy(doing) => doing,
            Stage::Held => "held back",
            Stage::Skipped => "skipped",
            Stage::Failed => UPGRADE_FAILED,
        };
        let (shown, _) = watch.shown.entry(name.into()).or_insert((Stage::Ready, Instant::now()));
        if std::mem::replace(shown, stage.clone()) != *stage {
            self.progress.report(name, Event::Doing(&format!("the operator's driver: {state}")));
        }
    }

    /// Stops the operator from going on to other nodes, and finds the pod at fault.
    async fn give_up(&self, goal: Goal<'_>, sight: &Sight, failure: Failure) -> Failure {
        let held = match goal {
            Goal::Drivers(names) => upgrade::hold(self.api, sight, names).await,
            Goal::OperatorReady => Ok(0),
        };
        let node = failure.parts().node.clone();
        let on_its_node = suspects(goal, sight).filter(|pod| node.is_none() || node_of(pod) == node.as_deref());
        let failure = trouble::blame(self.api, on_its_node, failure).await;
        let rest = match held {
            Ok(0) => return failure,
            Ok(held) => format!(
                "the rollout is stopped, with the previous driver kept on {held} more; `sheerleg up` goes on with it, \
                 or goes back if the file does"
            ),
            Err(unheld) => format!("the operator may go on to other nodes, since sheerleg {}", unheld.parts().what),
        };
        let cure = failure.parts().cure.iter().cloned().chain([rest]).collect::<Vec<_>>().join("; ");
        failure.cure(cure)
    }
}

fn unreadiness(sight: &Sight) -> Option<String> {
    sight.readiness().err()?.parts().cause.clone()
}

/// The pods that the goal needs: those on its nodes, and the chart's own.
fn suspects<'a>(goal: Goal<'a>, sight: &'a Sight) -> impl Iterator<Item = &'a Pod> {
    sight.present_pods().filter(move |pod| match goal {
        Goal::Drivers(names) => sight.order_of(pod).is_none() || node_of(pod).is_some_and(|node| names.contains(&node)),
        Goal::OperatorReady => true,
    })
}

fn upgrade_failed(sight: &Sight, name: &str) -> Failure {
    let failure = Failure::new("the NVIDIA driver's upgrade failed").on(name);
    if sight.driver_pod(name).is_some_and(|pod| sight.is_outdated(pod)) {
        return failure
            .cause("the operator could not evict the pods that use its GPUs")
            .cure("stop those pods, or allow more in driver.upgradePolicy.gpuPodDeletion of gpu.operator.values");
    }
    failure.cause("the operator says upgrade-failed").cure(format!("look at `kubectl describe node {name}`"))
}
