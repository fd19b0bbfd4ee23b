//! A new driver, node by node.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use sheerleg::change::Change;
use sheerleg::cluster::{self, Api, Patience};
use sheerleg::spec::Endpoint;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::controller::{STATE, STATES, label};
use super::rig::{Rig, Wish, patience};
use crate::support::assert_mentions;

const NODES: [&str; 3] = ["gpu-1", "gpu-2", "gpu-3"];

fn branch(branch: u32) -> Wish {
    let gpu = format!("{{driver: {{branch: {branch}, managedBy: operator}}, operator: {{version: v26.3.99}}}}");
    Wish::new("{name: gpu, hosts: ['h[1:3].invalid']}", &gpu, |_, _| ())
}

async fn assert_at_work(rig: &Rig, version: &str) {
    assert_eq!(rig.controller.versions().await, [version; 3]);
    for node in rig.controller.list("Node").await {
        assert_eq!(label(&node, STATE), "upgrade-done");
        assert_ne!(node["spec"]["unschedulable"], true);
        assert_eq!(label(&node, "nvidia.com/gpu-driver-upgrade.skip"), "");
    }
}

/// One cluster, since each part begins where the last one ended.
#[tokio::test]
async fn a_new_branch_rolls_through_the_upgrade_policy_and_stops_at_the_first_failure() {
    let rig = Rig::new(&NODES).await;
    outlasts_the_api_dropping_out_when_the_toolkit_restarts_rke2(&rig).await;
    does_not_take_the_previous_generations_ready_for_this_ones(&rig).await;
    shows_each_state_and_stops_the_operator_at_a_node_that_fails(&rig).await;
    goes_on_once_the_cause_is_gone(&rig).await;
    goes_back_without_disturbing_the_nodes_that_were_held(&rig).await;
}

async fn outlasts_the_api_dropping_out_when_the_toolkit_restarts_rke2(rig: &Rig) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let entrance = Endpoint { host: "127.0.0.1".into(), port: listener.local_addr().unwrap().port() };
    let admin = std::fs::read_to_string(rig.server.directory.join("super-admin.conf")).unwrap();
    let api = Api::connect(&cluster::kubeconfig(&admin, "test", &entrance).unwrap(), rig.mirror.context.clone())
        .await
        .unwrap();
    let refused = Cell::new(0);
    // Once the operator is being waited for, it cuts every connection and drops the next three.
    let relay = async || -> Infallible {
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::time::timeout(Duration::from_millis(20), listener.accept()).await;
            let is_down =
                refused.get() < 3 && rig.screen.0.borrow().iter().any(|line| line.contains("wait for the GPU"));
            if is_down {
                connections.abort_all();
                refused.set(refused.get() + usize::from(accepted.is_ok()));
            } else if let Ok(Ok((mut client, _))) = accepted {
                let mut server = TcpStream::connect(("127.0.0.1", rig.server.endpoint.port)).await.unwrap();
                connections.spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        }
    };
    let wish = branch(580);
    rig.apply(&wish).await.unwrap();
    let rollout = rig.rollout(&api, &wish, patience());
    tokio::select! {
        outcome = rig.during(rollout.run(async |_| Ok(()))) => outcome.unwrap(),
        never = relay() => match never {},
    }
    assert_eq!(refused.get(), 3);
    assert_at_work(rig, "580").await;
    rig.assert_nothing_to_do(&wish).await;
}

async fn does_not_take_the_previous_generations_ready_for_this_ones(rig: &Rig) {
    let wish = branch(595);
    rig.apply(&wish).await.unwrap();
    assert_eq!(rig.server.get("clusterpolicy cluster-policy")["status"]["state"], "ready");
    let rollout = rig.rollout(&rig.api, &wish, Patience { operator: Duration::ZERO, ..patience() });
    assert_mentions(rollout.run(async |_| Ok(())).await.unwrap_err(), &["has not taken up the ClusterPolicy"]);
}

async fn shows_each_state_and_stops_the_operator_at_a_node_that_fails(rig: &Rig) {
    let log = "containerLogs/gpu-operator/nvidia-driver-cluster-policy-gpu-2/main?previous=true&tailLines=12";
    rig.kubelet.publish(log, "modprobe: ERROR: could not insert 'nvidia': No such device\n");
    rig.controller.broken.replace(Some(("gpu-2", "595")));
    rig.controller.watched.set(Some("gpu-1"));
    let failure = rig.up(&branch(595)).await.unwrap_err();
    assert_mentions(
        failure,
        &["gpu-2: ", "cluster-policy-gpu-2 is CrashLoopBackOff", "could not insert 'nvidia'", "kept on 1 more"],
    );
    assert_eq!(rig.screen.states("gpu-1"), [&STATES[..8], &["done"]].concat());
    assert_eq!(rig.screen.states("gpu-3"), ["upgrade-required"]);

    rig.controller.watched.set(None);
    rig.controller.goes_on_after_failure.set(true);
    for _ in 0..3 {
        rig.controller.round(&rig.screen).await;
    }
    assert_eq!(label(&rig.controller.node("gpu-2").await, STATE), "upgrade-failed");
    assert_eq!(label(&rig.controller.node("gpu-3").await, STATE), "upgrade-required");
    assert_eq!(rig.controller.versions().await, ["595", "595", "580"]);
    let pending = Change::update("the driver's upgrade failed on gpu-2, the driver's rollout is stopped");
    assert_eq!(rig.change(&branch(595)).await, Ok(pending));
}

async fn goes_on_once_the_cause_is_gone(rig: &Rig) {
    assert_mentions(rig.up(&branch(595)).await.unwrap_err(), &["gpu-2: ", "CrashLoopBackOff"]);
    assert_eq!(rig.screen.states("gpu-3"), ["held back"]);

    rig.controller.broken.take();
    rig.up(&branch(595)).await.unwrap();
    assert_at_work(rig, "595").await;
    rig.assert_nothing_to_do(&branch(595)).await;
}

async fn goes_back_without_disturbing_the_nodes_that_were_held(rig: &Rig) {
    rig.controller.goes_on_after_failure.set(false);
    rig.controller.pinned.set(Some("gpu-1"));
    let failure = rig.up(&branch(610)).await.unwrap_err();
    assert_mentions(failure, &["gpu-1: ", "could not evict", "gpuPodDeletion", "kept on 2 more"]);

    rig.up(&branch(595)).await.unwrap();
    assert_at_work(rig, "595").await;
    for node in &NODES[1..] {
        assert!(rig.screen.states(node).iter().all(|state| ["held back", "done"].contains(&state.as_str())));
    }
}
