//! Every image here is named after a server of the test's own on loopback.

use serde_json::json;
use sheerleg::catalog::Arch;
use sheerleg::driver_image::{Findings, Need, check};
use sheerleg::spec::{Mirrors, Secret};

use super::registry::{Contents, Registry};
use super::{KERNEL, operated, release, wanted};

fn holding(tags: &[&str]) -> Contents {
    Contents { tags: tags.iter().map(|tag| (tag.to_string(), vec!["amd64"])).collect(), ..Contents::default() }
}

/// On SLES 15 SP7, of the image that `driver` describes, but at `registry`.
fn need(registry: &Registry, driver: &str) -> Need {
    let mut image = wanted(&operated("sles-15", driver, "")).unwrap();
    image.repository = format!("{}/gpu", registry.host);
    Need {
        node: "gpu-1".into(),
        pool: "gpu".into(),
        image,
        driver_release: None,
        pull_secret: None,
        os: "sles-15".parse().unwrap(),
        arch: Arch::X86_64,
        release: release("sles", "15.7"),
        kernel: KERNEL.into(),
        after_reboot: false,
    }
}

fn own(registry: &Registry) -> Need {
    need(registry, "image: r.invalid/driver, branch: 580")
}

/// The last is the image's own registry, and those before it are its mirrors.
fn ask(needs: &[Need], sources: &[&Registry]) -> Findings {
    let urls = sources.iter().map(|source| format!("http://{}", source.host)).collect();
    let mirrors = Mirrors { registries: [(sources.last().unwrap().host.clone(), urls)].into(), ..Mirrors::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(check(needs, &mirrors, Some("/a b/sheerleg.yaml")))
}

#[track_caller]
fn assert_says(findings: &Findings, objections: usize, warnings: usize, phrases: &[&str]) {
    assert_eq!((findings.objections.len(), findings.warnings.len()), (objections, warnings), "{findings:?}");
    let objections = findings.objections.iter().map(ToString::to_string);
    let said: String = objections.chain(findings.warnings.iter().map(|(_, text)| text.clone())).collect();
    for phrase in phrases {
        assert!(said.contains(phrase), "`{phrase}` is not in: {said}");
    }
}

fn out_of_order() -> Registry {
    Registry::start(Contents { busy_for: usize::MAX, ..Contents::default() })
}

#[test]
fn a_service_pack_that_the_vendor_lacks_is_refused_with_the_tag_its_neighbours_and_the_build_command() {
    let other = format!("595-{KERNEL}-sles15.7");
    let suse = Registry::start(holding(&["sha256-00.sig", "595-sles16.0", "latest", "570-sles15.7", &other]));
    let mut need = need(&suse, "branch: 595");
    (need.release, need.kernel) = (release("sles", "15.6"), "6.4.0-150600.23.25-default".into());
    let phrases = [
        "gpu-1: the driver image 127.0.0.1",
        &format!(
            "has no tag 595-6.4.0-150600.23.25-default-sles15.6 (nearest: {other}, 595-sles16.0, 570-sles15.7, latest)"
        ),
        "gpu.driver.build to precompiled",
        "sheerleg driver-image build -f '/a b/sheerleg.yaml' --pool gpu --image REGISTRY/driver --service-pack 15.6 \
         --driver 595 --kernel 6.4.0-150600.23.25-default",
    ];
    assert_says(&ask(&[need], &[&suse]), 1, 0, &phrases);
}

#[test]
fn a_rhel_minor_release_with_no_image_is_refused_under_the_operator_that_asks_for_it() {
    let nvidia = Registry::start(holding(&["580.95.05-rhel9"]));
    let under = |operator| {
        let mut image = wanted(&operated("rhel-9", "version: 580.95.05", operator)).unwrap();
        image.repository = nvidia.host.clone();
        ask(
            &[Need { image, os: "rhel-9".parse().unwrap(), release: release("rhel", "9.2"), ..own(&nvidia) }],
            &[&nvidia],
        )
    };
    let phrases = ["no tag 580.95.05-rhel9.2 (nearest: 580.95.05-rhel9)", "gpu.driver.managedBy to host"];
    assert_says(&under("version: v25.10.1"), 1, 0, &phrases);
    assert_says(&under("version: v26.7.0"), 0, 0, &[]);
}

#[test]
fn many_nodes_make_one_question_and_one_objection() {
    let registry = Registry::start(holding(&[]));
    let needs = Vec::from_iter((1..=50).map(|n| Need { node: format!("gpu-{n}"), ..own(&registry) }));
    assert_says(&ask(&needs, &[&registry]), 1, 0, &["(also on gpu-2, gpu-3, gpu-4 and 46 more)", "build it: sheerleg"]);
    assert_eq!(registry.requests_for("/token"), 1);
}

#[test]
fn an_image_must_be_for_the_nodes_architecture() {
    let on_arm = |architectures| {
        let registry =
            Registry::start(Contents { tags: vec![("580-sles15.7".into(), architectures)], ..Contents::default() });
        ask(&[Need { arch: Arch::Aarch64, ..own(&registry) }], &[&registry])
    };
    assert_says(&on_arm(vec!["amd64", "arm64"]), 0, 0, &[]);
    assert_says(&on_arm(vec!["amd64"]), 1, 0, &["has it for [amd64], and not for arm64", "--arch aarch64"]);
}

#[test]
fn a_kernel_update_with_no_precompiled_image_is_flagged_before_the_reboot_and_refused_after_it() {
    let registry = Registry::start(holding(&[&format!("580-{KERNEL}-sles15.7")]));
    let running = need(&registry, "image: r.invalid/driver, branch: 580, build: precompiled");
    let updated = |after_reboot| Need { kernel: "6.4.0-150700.53.11-default".into(), after_reboot, ..running.clone() };
    let cure = "--kernel 6.4.0-150700.53.11-default";
    assert_says(&ask(&[running.clone(), updated(true)], &[&registry]), 0, 1, &["the next boot runs", cure]);
    assert_says(&ask(&[updated(false)], &[&registry]), 1, 0, &[cure]);
}

#[test]
fn a_busy_registry_is_asked_again_and_one_that_never_answers_is_only_a_warning() {
    let busy = Registry::start(Contents { busy_for: 1, ..holding(&["580-sles15.7"]) });
    assert_says(&ask(&[own(&busy)], &[&busy]), 0, 0, &[]);
    let broken = out_of_order();
    assert_says(&ask(&[own(&broken)], &[&broken]), 0, 1, &["cannot tell whether", "503"]);
}

#[test]
fn mirrors_are_asked_first_and_decide_where_the_registry_is_out_of_reach() {
    let (full, empty, broken) =
        (Registry::start(holding(&["580-sles15.7"])), Registry::start(holding(&[])), out_of_order());
    assert_says(&ask(&[own(&broken)], &[&full, &broken]), 0, 0, &[]);
    assert_eq!((broken.requests_for("/"), full.requests_for("manifests/580-sles15.7?ns=127.0.0.1")), (0, 2));
    assert_says(&ask(&[own(&full)], &[&empty, &full]), 0, 0, &[]);
    assert_says(&ask(&[own(&broken)], &[&empty, &broken]), 1, 0, &["copy it to the mirror"]);
    assert_says(&ask(&[own(&empty)], &[&broken, &empty]), 0, 1, &["cannot tell whether"]);
}

#[test]
fn the_pull_secret_logs_in_and_a_wrong_one_is_refused_without_being_shown() {
    let registry = Registry::start(Contents { login: Some("node:right-password"), ..holding(&["580-sles15.7"]) });
    let with = |text: String| ask(&[Need { pull_secret: Some(Secret::Literal(text)), ..own(&registry) }], &[&registry]);
    let secret = |password| json!({"auths": {&registry.host: {"username": "node", "password": password}}}).to_string();
    assert_says(&with(secret("right-password")), 0, 0, &[]);
    for (text, phrase) in
        [(secret("wrong-password"), "refuses gpu.driver.pullSecret"), ("wrong-password".into(), "not JSON")]
    {
        let findings = with(text);
        assert_says(&findings, 1, 0, &[phrase]);
        assert!(!format!("{findings:?}").contains("wrong-password"));
    }
}
