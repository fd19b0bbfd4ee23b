//! The container toolkit's version, and what the pools ask of the cluster's one GPU Operator.

use super::Review;
use crate::catalog::gpu_addons::OperatorRelease;
use crate::catalog::toolkit::{NEWEST_SERIES, OLDEST_SERIES};
use crate::spec::{Distribution, Driver, DriverOrigin, Gpu, ManagedBy, ModuleBuild, Operator, Pool, Spec};

pub fn check(review: &mut Review, spec: &Spec, pool: &Pool) {
    let Some(gpu) = &pool.gpu else { return };
    toolkit_version(review, gpu);
    if !pool.role.is_member() {
        return;
    }
    let Some(kubernetes) = &spec.kubernetes else {
        let asked = [("gpu.operator", gpu.operator.is_some()), ("gpu.devicePlugin", gpu.device_plugin == Some(true))];
        for (path, _) in asked.into_iter().filter(|(_, is_asked)| *is_asked) {
            review.warn(
                path,
                "this is not installed, since the file has no Kubernetes; add `kubernetes`, or remove this",
            );
        }
        return;
    };
    if let Some((first, _)) = gpu_pools(spec).next().filter(|(_, theirs)| theirs.operator != gpu.operator) {
        let (first, this) = (&first.name, &pool.name);
        let complaint = format!("pools {first} and {this} disagree about the GPU Operator, and a cluster has only one");
        return review.error("gpu.operator", format!("{complaint}; set it once, in the file's own `gpu`"));
    }
    let Some(operator) = &gpu.operator else { return };
    let release = OperatorRelease::of(operator.version);
    if release.sha256.is_none() {
        let pinned: Vec<String> = OperatorRelease::pinned().map(|release| release.tag()).collect();
        let complaint = format!(
            "the catalogue has no checksum for {}, so its chart is checked only against its repository's index; \
             for a pinned chart, use one of {}",
            release.tag(),
            pinned.join(", ")
        );
        review.warn("gpu.operator.version", complaint);
    }
    // These distributions have driver images and runtime settings of their own.
    if !matches!(kubernetes.distribution, Distribution::Rke2 | Distribution::Okd) {
        operators_driver(review, spec, pool, gpu, operator);
        operators_toolkit(review, spec, pool, gpu);
    }
}

fn toolkit_version(review: &mut Review, gpu: &Gpu) {
    let Some(version) = gpu.toolkit.as_ref().and_then(|toolkit| toolkit.version) else { return };
    if version.series() < OLDEST_SERIES {
        let complaint = format!("NVIDIA's repository has no toolkit {version}; use {OLDEST_SERIES} or later");
        review.error("gpu.toolkit.version", complaint);
    } else if version.series() > NEWEST_SERIES {
        let complaint =
            format!("{version} is newer than the catalogue, which ends at {NEWEST_SERIES}; it is tried as is");
        review.warn("gpu.toolkit.version", complaint);
    }
}

fn gpu_pools(spec: &Spec) -> impl Iterator<Item = (&Pool, &Gpu)> {
    let members = spec.pools.iter().filter(|pool| pool.role.is_member());
    members.filter_map(|pool| Some((pool.as_ref(), pool.gpu.as_ref()?)))
}

fn delegated_driver(gpu: &Gpu) -> Option<&Driver> {
    gpu.driver.as_ref().filter(|driver| driver.managed_by == ManagedBy::Operator)
}

fn operators_driver(review: &mut Review, spec: &Spec, pool: &Pool, gpu: &Gpu, operator: &Operator) {
    if gpu.toolkit.is_some() && gpu.driver.as_ref().is_none_or(|driver| driver.managed_by == ManagedBy::Operator) {
        let complaint = "a toolkit on the host cannot use the operator's driver, so the operator also runs its own; \
                         remove `toolkit`, or give the host the driver too";
        review.warn("gpu.toolkit", complaint);
    }
    let Some(driver) = delegated_driver(gpu) else { return };
    let first = gpu_pools(spec).find_map(|(pool, gpu)| Some((pool, delegated_driver(gpu)?)));
    if let Some((first, _)) = first.filter(|(_, theirs)| *theirs != driver) {
        let (first, this) = (&first.name, &pool.name);
        let complaint = format!("pools {first} and {this} ask the GPU Operator for different drivers, and it runs one");
        return review.error("gpu.driver", format!("{complaint}; make them agree, or use `managedBy: host`"));
    }
    let values_name_it = operator.values.get("driver").is_some_and(|values| values.get("version").is_some());
    let DriverOrigin::Branch(branch) = driver.origin else { return };
    if values_name_it || driver.build == ModuleBuild::Precompiled {
        return;
    }
    let cure = "name the whole release in gpu.driver.version";
    match OperatorRelease::of(operator.version).default_driver {
        Some(default) if default.starts_with(&format!("{branch}.")) => {}
        Some(default) => review.error(
            "gpu.driver.branch",
            format!("this operator runs driver {default}, and its images are tagged by release, not by branch; {cure}"),
        ),
        None => review.warn("gpu.driver.branch", format!("this operator runs its own default, of any branch; {cure}")),
    }
}

fn operators_toolkit(review: &mut Review, spec: &Spec, pool: &Pool, gpu: &Gpu) {
    let runtime = |pool: &Pool| pool.runtime.as_ref().map(|runtime| runtime.name);
    let other = spec.pools.iter().find(|other| other.role.is_member() && runtime(other) != runtime(pool));
    if let Some(other) = other.filter(|_| gpu.toolkit.is_none()) {
        let complaint = format!(
            "the operator's toolkit sets up one kind of runtime, and pools {} and {} differ in theirs; \
             use one runtime, or give the hosts gpu.driver and gpu.toolkit",
            pool.name, other.name
        );
        review.error("gpu.operator", complaint);
    }
}
