//! Settings that act only when a cluster is founded. Each host notes them, so that a later change can be refused.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Site, Wants, kubeadm};
use crate::catalog::sha256;
use crate::host::resources::File;
use crate::host::{Facts, paths};
use crate::spec::{Distribution, Node, Role};

pub const BALANCER: &str = "balancer";
pub const ETCD: &str = "etcd";
pub const FEATURE_GATES: &str = "featureGates";
pub const CONFIG_FILE: &str = "configFile";

/// Whether the host has entered the cluster, and keeps what it was given then.
pub fn is_settled(facts: &Facts) -> bool {
    facts.joined || facts.availability.etcd.is_member()
}

/// Those that bear on a node of this role, in the words of a message. What the file leaves out is absent.
pub fn settings(site: &Site, role: Role) -> BTreeMap<String, String> {
    let Some(kubernetes) = site.spec.kubernetes.as_ref().filter(|_| role != Role::Infra) else {
        return BTreeMap::new();
    };
    let topology = site.topology;
    let etcd: Vec<_> = topology.with_role(Role::Etcd).map(|peer| format!("{} at {}", peer.name, peer.host())).collect();
    let mut settings = vec![(ETCD, etcd.join(", "))];
    if role == Role::Etcd {
        settings.push((CONFIG_FILE, digest(kubeadm::etcd::own_settings(site).into_iter())));
    } else {
        let endpoint = topology.api_endpoint(kubernetes);
        if site.spec.provider_balances() {
            settings.push((BALANCER, format!("the provider's load balancer at {endpoint}")));
        } else if kubernetes.endpoint.is_none() && site.spec.count(Role::Infra) > 0 {
            settings.push((BALANCER, format!("the infra node at {endpoint}")));
        }
        if matches!(kubernetes.distribution, Distribution::Kubeadm | Distribution::Kind) {
            settings.push((FEATURE_GATES, kubeadm::feature_gates(kubernetes)));
            settings.push((CONFIG_FILE, digest(site.inputs.kubernetes_config.iter())));
        }
    }
    settings.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.into(), value)).collect()
}

pub(super) fn note(wants: &mut Wants, site: &Site, node: &Node, facts: &Facts) {
    let settings = settings(site, node.pool.role);
    let is_worth_noting = !settings.is_empty() || !facts.availability.founding.is_empty();
    if is_worth_noting && !is_settled(facts) {
        wants.before_packages("base/founding", File::new(paths::FOUNDING, format!("{:#}\n", json!(settings))));
    }
}

/// The same for other comments, and for another order of keys or documents.
fn digest<'a>(documents: impl Iterator<Item = &'a Value>) -> String {
    let canonical = |document: &Value| {
        let mut document = document.clone();
        document.sort_all_objects();
        document.to_string()
    };
    let mut texts: Vec<String> = documents.map(canonical).collect();
    texts.sort();
    if texts.is_empty() { String::new() } else { format!("settings with the digest {:.12}", sha256(texts.concat())) }
}
