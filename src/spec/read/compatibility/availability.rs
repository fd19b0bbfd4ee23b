//! Several control planes, what stands before them, and their etcd.

use super::Review;
use crate::spec::{Distribution, Pool, Role, Spec};

pub fn check(review: &mut Review, spec: &Spec, _pool: &Pool) {
    let Some(kubernetes) = &spec.kubernetes else { return };
    let is_balanced = kubernetes.endpoint.is_some() || spec.provider_balances() || spec.count(Role::Infra) > 0;
    if kubernetes.distribution != Distribution::Okd && spec.count(Role::ControlPlane) > 1 && !is_balanced {
        let complaint = "with several control planes and no `endpoint`, the API depends on the first of them; \
                         set `endpoint` to a load balancer or a name for them all, or add a pool with `role: infra`";
        review.warn("kubernetes", complaint);
    }
}
