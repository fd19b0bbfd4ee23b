//! From the hosts' drivers to the operator's: the cluster's side.

use std::cell::RefCell;
use std::time::Duration;

use serde_json::json;
use sheerleg::cluster::{GpuNode, Patience};
use sheerleg::failure::{Failure, Result};
use sheerleg::host::facts::driver::{Installed, InstalledBy};

use super::controller::label;
use super::rig::{Rig, Wish, patience};
use crate::support::assert_mentions;

const NODES: [&str; 3] = ["gpu-1", "gpu-2", "gpu-3"];

struct Hosts {
    rig: Rig,
    /// Those that still have a driver.
    with_driver: RefCell<Vec<&'static str>>,
}

/// Where a run ends before its time.
#[derive(Clone, Copy, PartialEq)]
enum Cut {
    Never,
    BeforeRemoval,
    AfterRemoval,
}

impl Hosts {
    fn wish(&self, managed_by: &str) -> Wish {
        let gpu = format!("{{driver: {{branch: 595, managedBy: {managed_by}}}, operator: {{version: v26.3.99}}}}");
        Wish::new("{name: gpu, hosts: ['h[1:3].invalid']}", &gpu, |name, facts| {
            let installed = Installed { release: "595.91.07".into(), by: InstalledBy::Runfile };
            facts.driver.installed = self.with_driver.borrow().contains(&name).then_some(installed);
        })
    }

    async fn cordoned(&self) -> Vec<String> {
        let nodes = self.rig.controller.list("Node").await.into_iter();
        nodes
            .filter(|node| node["spec"]["unschedulable"] == true)
            .map(|it| it["metadata"]["name"].as_str().unwrap().into())
            .collect()
    }

    async fn up(&self, drain: Duration, cut: Cut) -> Result<()> {
        let (rig, wish) = (&self.rig, self.wish("operator"));
        let remove = async |gpu: &GpuNode| {
            let name = gpu.node.name.as_str();
            let left: Vec<_> = rig.controller.pods().await.into_iter().filter(|pod| pod.starts_with(name)).collect();
            assert_eq!(left, [format!("{name} agent-{name}")], "only a DaemonSet of the user's is left");
            // The user has cordoned the last one.
            assert!(self.cordoned().await.iter().all(|node| node == name || node == "gpu-3"), "one node at a time");
            assert_eq!(rig.controller.node(name).await["spec"]["unschedulable"], true);
            self.with_driver.borrow_mut().retain(|node| *node != name || cut == Cut::BeforeRemoval);
            if cut == Cut::Never { Ok(()) } else { Err(Failure::interrupted()) }
        };
        rig.apply(&wish).await?;
        rig.during(rig.rollout(&rig.api, &wish, Patience { drain, ..patience() }).run(remove)).await
    }
}

#[tokio::test]
async fn nodes_are_drained_and_handed_over_one_at_a_time_and_a_run_that_was_cut_short_is_finished() {
    let hosts = Hosts { rig: Rig::new(&NODES).await, with_driver: NODES.to_vec().into() };
    let (rig, controller, long) = (&hosts.rig, &hosts.rig.controller, Duration::from_secs(60));
    rig.up(&hosts.wish("host")).await.unwrap();
    assert_eq!(controller.versions().await, [""; 0]);
    for node in NODES {
        controller.workload(&format!("agent-{node}"), node, Some("DaemonSet")).await;
        controller.workload(&format!("job-{node}"), node, Some("ReplicaSet")).await;
    }
    rig.server.kubectl("cordon gpu-3");

    let bare = controller.workload("notebook", "gpu-1", None).await;
    assert_mentions(
        hosts.up(long, Cut::Never).await.unwrap_err(),
        &["gpu-1: cannot drain", "no controller", "work/notebook"],
    );
    controller.delete(&bare).await;

    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "job-gpu-1"}}});
    let metadata = json!({"name": "budget", "namespace": "work"});
    let budget = controller
        .create(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}))
        .await;
    let allow = async |count: u32| {
        let status =
            json!({"observedGeneration": 1, "disruptionsAllowed": count, "currentHealthy": 1, "desiredHealthy": 1});
        controller.set_status(&budget, status).await;
    };
    allow(0).await;
    let refusal = hosts.up(Duration::ZERO, Cut::Never).await.unwrap_err();
    assert_mentions(refusal, &["gpu-1: cannot drain", "work/job-gpu-1", "disruption budget budget needs 1"]);
    assert_eq!((hosts.cordoned().await, hosts.with_driver.borrow().len()), (vec!["gpu-3".into()], 3));
    assert!(controller.pods().await.contains(&"gpu-1 job-gpu-1".into()));
    assert_eq!(controller.versions().await, [""; 0], "the operator's driver stays off a host that has one");
    allow(1).await;

    for cut in [Cut::BeforeRemoval, Cut::AfterRemoval] {
        assert_mentions(hosts.up(long, cut).await.unwrap_err(), &["interrupted"]);
        assert_eq!(hosts.cordoned().await, ["gpu-1", "gpu-3"]);
    }
    assert_mentions(rig.change(&hosts.wish("operator")).await.unwrap().reason.unwrap(), &["hand-over of gpu-1"]);

    controller.broken.replace(Some(("gpu-2", "595")));
    assert_mentions(hosts.up(long, Cut::Never).await.unwrap_err(), &["gpu-2: ", "CrashLoopBackOff"]);
    assert_eq!(hosts.cordoned().await, ["gpu-2", "gpu-3"]);
    assert_eq!(*hosts.with_driver.borrow(), ["gpu-3"]);
    assert_eq!(label(&controller.node("gpu-3").await, "nvidia.com/gpu.deploy.driver"), "false");
    assert!(controller.pods().await.contains(&"gpu-3 job-gpu-3".into()));

    controller.broken.take();
    hosts.up(long, Cut::Never).await.unwrap();
    assert_eq!(controller.versions().await, ["595"; 3]);
    assert_eq!(hosts.cordoned().await, ["gpu-3"]);
    rig.assert_nothing_to_do(&hosts.wish("operator")).await;
}
