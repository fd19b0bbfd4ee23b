//! Each call in turn fails, is throttled or loses its reply. No `up` makes a duplicate, and `down` leaves nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

/// Makes every call that creates.
const CLUSTER: &str = "nodes: [{name: cp, count: 3, os: amazon-linux-2023}]\nkubernetes: {cni: none}";
const SEED: u64 = 4;

/// A refusal, a server's error, throttling, a lost reply, and a lost reply after which nothing more gets through.
const KINDS: [&str; 5] = ["fail", "error", "throttle", "drop", "cut"];

/// A run without faults.
struct Rehearsal {
    census: BTreeMap<String, usize>,
    up: Vec<Value>,
    down: Vec<Value>,
}

static REHEARSAL: LazyLock<Rehearsal> = LazyLock::new(|| {
    let user = user();
    let numbered = |run: Run| {
        let mut counts = HashMap::new();
        let number = |call: &Value| {
            let nth = counts.entry(call["action"].to_string()).and_modify(|count| *count += 1).or_insert(1);
            json!({"action": call["action"], "nth": nth})
        };
        run.calls.iter().map(number).collect()
    };
    Rehearsal { up: numbered(user.up()), census: user.census(), down: numbered(user.down()) }
});

/// With a ttl, a call that is made again differs in its tags.
fn user() -> User {
    let user = User::new();
    user.file(&format!("{ALLOWED}, ttl: 8h"), CLUSTER);
    user.set(json!({"offerings": {"m5.xlarge": ["us-west-2a"]}}));
    user
}

fn strike(user: &User, kind: &str, call: &Value) {
    eprintln!("{kind} at {call}");
    user.set(json!({"fault": {"kind": kind, "action": call["action"], "nth": call["nth"]}}));
}

fn heal(user: &User) {
    user.set(json!({"fault": null}));
}

/// One scenario serves a call of `up` and a call of `down`.
fn survive(kind: &str, of_up: &Value, of_down: &Value) {
    let (user, passes) = (user(), matches!(kind, "error" | "throttle" | "drop"));
    strike(&user, kind, of_up);
    let run = user.try_up();
    assert!(run.struck, "{}", run.stderr);
    assert!(!passes || run.reached_the_machines(), "{}", run.stderr);
    heal(&user);
    user.up();
    assert_eq!(user.census(), REHEARSAL.census);
    assert_eq!(user.planned(), [""; 0]);
    strike(&user, kind, of_down);
    let run = user.run("down --yes");
    assert!(run.struck, "{}", run.stderr);
    heal(&user);
    if passes {
        run.exits(0)
    } else {
        user.down()
    };
    user.assert_empty();
}

fn scenarios() -> impl Iterator<Item = (&'static Value, &'static Value)> {
    assert!(REHEARSAL.up.len() >= REHEARSAL.down.len());
    REHEARSAL.up.iter().zip(REHEARSAL.down.iter().cycle())
}

fn each_in_turn(kind: &str) {
    scenarios().for_each(|(of_up, of_down)| survive(kind, of_up, of_down));
}

#[test]
#[ignore = "slow: make test-all"]
fn each_call_in_turn_fails() {
    each_in_turn("fail");
}

#[test]
#[ignore = "slow: make test-all"]
fn each_call_in_turn_is_throttled() {
    each_in_turn("throttle");
}

#[test]
#[ignore = "slow: make test-all"]
fn each_call_in_turn_loses_its_reply() {
    each_in_turn("drop");
}

#[test]
#[ignore = "slow: make test-all"]
fn each_call_in_turn_loses_its_reply_and_ends_the_run() {
    each_in_turn("cut");
}

#[test]
fn a_sample_of_the_calls_is_struck() {
    let (mut random, scenarios) = (fastrand::Rng::with_seed(SEED), Vec::from_iter(scenarios()));
    for kind in KINDS {
        let (of_up, of_down) = random.choice(&scenarios).unwrap();
        survive(kind, of_up, of_down);
    }
}

fn strike_every_call_once(kind: &str) {
    let user = user();
    user.set(json!({"fault": {"kind": kind}, "lag": 1}));
    user.up();
    assert_eq!(user.census(), REHEARSAL.census);
    user.set(json!({"linger": 1}));
    user.down();
    user.assert_empty();
}

#[test]
fn one_run_outlasts_the_throttling_of_every_call() {
    strike_every_call_once("throttle");
}

#[test]
fn one_run_outlasts_the_loss_of_every_reply() {
    strike_every_call_once("drop");
}

/// The run ends just as something was made, and the lists do not show it yet.
fn cut_short(action: &str) -> User {
    let user = user();
    let rehearsals = usize::from(!action.ends_with("Balancer"));
    strike(&user, "cut", &json!({"action": action, "nth": 1 + rehearsals}));
    user.set(json!({"lag": 3}));
    assert!(user.try_up().exits(1).struck);
    user.set(json!({"fault": null, "lag": 0}));
    user
}

#[test]
fn what_was_made_unheard_and_is_not_listed_yet_is_not_made_again() {
    for action in ["CreateVpc", "CreateRouteTable", "RunInstances"] {
        let user = cut_short(action);
        user.up();
        assert_eq!(user.census(), REHEARSAL.census);
    }
}

#[test]
fn what_was_made_unheard_and_is_not_listed_yet_goes_with_down() {
    for action in ["CreateVpc", "CreateInternetGateway", "RunInstances", "CreateLoadBalancer"] {
        let user = cut_short(action);
        user.down();
        user.assert_empty();
    }
}
