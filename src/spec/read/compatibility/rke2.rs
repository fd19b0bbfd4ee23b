//! What RKE2 runs on, and what goes with it.

use serde_json::Value;

use super::Review;
use crate::catalog::distributions::rke2::{Release, Rpms, keys, known_releases};
use crate::spec::problem::quoted;
use crate::spec::{Cni, Distribution, Kubernetes, Pool, Rke2Method, Role, Secret, Spec};

const METHOD: &str = "kubernetes.rke2.method";

/// Keys of `config.yaml` that would break what sheerleg does, each with the cure.
const RESERVED: [(&[&str], &str); 5] = [
    (&["token", "token-file"], "use kubernetes.rke2.token, which is kept secret"),
    (&["server"], "use kubernetes.endpoint"),
    (&["node-name", "with-node-id", "node-name-from-cloud-provider-metadata"], "give the host a `name`"),
    (&["data-dir", "config"], "mount a disk at RKE2's own place, /var/lib/rancher"),
    (&["cluster-reset", "cluster-reset-restore-path"], "run `rke2 server --cluster-reset` once, by hand"),
];

pub fn check(review: &mut Review, spec: &Spec, pool: &Pool) {
    let Some(kubernetes) = &spec.kubernetes else { return };
    if kubernetes.distribution != Distribution::Rke2 {
        if kubernetes.cni == Cni::Canal {
            let complaint = "only RKE2 brings Canal; use calico or flannel, or set `distribution: rke2`";
            review.error("kubernetes.cni", complaint);
        }
        return;
    }
    let release = Release::asked(kubernetes.version, kubernetes.release.as_deref());
    version(review, release);
    if kubernetes.config_file.is_some() {
        let complaint = "RKE2 reads no configuration of kubeadm's; put its own keys in kubernetes.rke2.config";
        review.error("kubernetes.configFile", complaint);
    }
    if matches!(&kubernetes.rke2.token, Some(Secret::Literal(token)) if token.trim().is_empty()) {
        review.error("kubernetes.rke2.token", "the token is empty; give it a value, or leave it out to have one made");
    }
    let settings = &kubernetes.rke2;
    for (section, entries) in [("config", &settings.config), ("server", &settings.server), ("agent", &settings.agent)] {
        for (key, value) in entries {
            setting(review, spec, kubernetes, section, key, value);
        }
    }
    if pool.role == Role::Etcd {
        review.error("role", "RKE2's servers run etcd themselves; make this pool `control-plane`, or use kubeadm");
    } else if pool.role.is_member() {
        if pool.runtime.is_some() {
            review.warn("runtime", "RKE2 runs its own containerd, so no pod uses this runtime; remove it");
        }
        if settings.method == Rke2Method::Rpm {
            packages(review, pool, release);
        }
    }
}

fn version(review: &mut Review, release: Release) {
    let Some((first, newest)) = known_releases(release.kubernetes) else { return };
    let asked = release.kubernetes;
    if asked < first || release.revision == 0 {
        let cure = format!("use one from {} to {}", Release::first_of(first), Release::first_of(newest));
        review.error("kubernetes.version", format!("RKE2 has no release {release}; {cure}"));
    } else if asked > newest {
        let complaint = format!("RKE2 {release} is newer than {}, the newest known", Release::first_of(newest));
        review.warn("kubernetes.version", format!("{complaint}; it will be tried"));
    }
}

fn packages(review: &mut Review, pool: &Pool, release: Release) {
    let Some(os) = &pool.os else { return };
    match Rpms::of(os).filter(|rpms| rpms.have(release)) {
        None => review.error(METHOD, format!("Rancher has no RPM of {release} for {os}; use auto or tarball")),
        Some(rpms) if !rpms.are_usual => review.warn(
            METHOD,
            format!("RKE2's RPMs need container-selinux and a policy, which {os} may lack; auto takes the tarball"),
        ),
        Some(_) => {}
    }
}

fn setting(review: &mut Review, spec: &Spec, kubernetes: &Kubernetes, section: &str, key: &str, value: &Value) {
    let (path, flag) = (format!("kubernetes.rke2.{section}.{key}"), keys::flag_of(key));
    if let Some((_, cure)) = RESERVED.iter().find(|(reserved, _)| reserved.contains(&flag)) {
        return review.error(&path, format!("`{flag}` cannot be passed to RKE2; {cure}"));
    }
    let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    if entries.iter().any(|entry| entry.is_object() || entry.is_array()) {
        return review.error(&path, "RKE2 takes a value or a list of values here; write an argument as `name=value`");
    }
    if !keys::all().any(|known| known == flag) {
        let near = keys::all().min_by_key(|known| strsim::osa_distance(known, flag));
        let near = near.filter(|known| strsim::osa_distance(known, flag) <= 3);
        let cure =
            near.map_or("it is passed on, and RKE2 may skip it".into(), |near| format!("did you mean `{near}`?"));
        return review.warn(&path, format!("{} is not a known setting of RKE2; {cure}", quoted(key)));
    }
    if section == "agent" && keys::is_for_servers_only(key) {
        return review.warn(&path, format!("agents have no `{flag}`; move it to kubernetes.rke2.server"));
    }
    // The firewall, the preflight and `verify` go by the file's own fields.
    let has = |wanted: &str| {
        flag != key || entries.iter().filter_map(Value::as_str).flat_map(|text| text.split(',')).any(|it| it == wanted)
    };
    let network = if kubernetes.cni == Cni::Bridge { "none" } else { kubernetes.cni.name() };
    let (field, wanted) = match flag {
        "cni" => ("cni", network.to_owned()),
        "cluster-cidr" => ("podCidr", kubernetes.pod_cidr.to_string()),
        "service-cidr" => ("serviceCidr", kubernetes.service_cidr.to_string()),
        "cluster-domain" if !has("cluster.local") => {
            return review.warn(&path, "`verify` looks its Service up under cluster.local, and will fail; remove this");
        }
        "private-registry" if !spec.mirrors.registries.is_empty() => {
            return review.warn(&path, "RKE2 then does not read mirrors.registries; put the mirrors in that file");
        }
        _ => return,
    };
    if !has(&wanted) {
        review.error(&path, format!("`{flag}` leaves out {wanted}; set kubernetes.{field} to agree with it"));
    }
}
