//! What RKE2 runs on, and what goes with it.

use super::Review;
use crate::spec::{Cni, Distribution, Pool, Spec};

pub fn check(review: &mut Review, spec: &Spec, _pool: &Pool) {
    let Some(kubernetes) = &spec.kubernetes else { return };
    if kubernetes.distribution != Distribution::Rke2 && kubernetes.cni == Cni::Canal {
        review.error("kubernetes.cni", "only RKE2 brings Canal; use calico or flannel, or set `distribution: rke2`");
    }
}
