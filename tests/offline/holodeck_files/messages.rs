//! Errors and warnings point into the Environment, and name its keys.

use super::{AWS, SSH, file, parse, parsed, warnings};
use crate::support::assert_mentions;

#[test]
fn what_holodeck_refuses_is_one_error_at_its_own_line_and_key() {
    let cluster = |more: &str| format!("provider: aws\ncluster:\n  region: us-west-2\n  {more}");
    let aws = |more: &str| format!("{AWS}{more}");
    let template = |fields: &str| aws(&format!("customTemplates:\n- {{{fields}}}"));
    let ssh = |fields: &str| format!("{SSH}auth: {{sshConfig: {{{fields}}}}}");
    for (spec, line, path, words) in [
        ("instance: {}".into(), 4, "spec", "`provider` is missing"),
        ("provider: vsphere".into(), 5, "spec.provider", "dropped the provider vsphere"),
        ("provider: gcp".into(), 5, "spec.provider", "aws or ssh"),
        ("provider: aws".into(), 4, "spec", "instance.type"),
        ("provider: ssh\ninstance: {}".into(), 6, "spec.instance", "`hostUrl` is missing"),
        ("provider: aws\ninstance: [a]".into(), 6, "spec.instance", "expected a map"),
        (format!("{SSH}cluster: {{}}"), 7, "spec.cluster", "only the provider aws"),
        (AWS.replace("region", "os: ubuntu-2204, region"), 6, "spec.instance.os", "ubuntu-22.04"),
        (
            AWS.replace("region", "image: {architecture: s390x}, region"),
            6,
            "spec.instance.image.architecture",
            "x86_64",
        ),
        (
            AWS.replace("region", "ingressIpRanges: [10.0.0.0/33], region"),
            6,
            "spec.instance.ingressIpRanges[0]",
            "network",
        ),
        (AWS.replace("region", "image: {architecture: ARM64}, region"), 6, "spec.instance.image.architecture", "g4dn"),
        ("provider: aws\ncluster: {}".into(), 6, "spec.cluster", "`region` is missing"),
        (cluster("controlPlane: {count: 0}"), 8, "spec.cluster.controlPlane.count", "from 1 to 7"),
        (cluster("controlPlane: {count: 2}"), 8, "spec.cluster.controlPlane.count", "1, 3, 5 or 7"),
        (cluster("workers: {count: -1}"), 8, "spec.cluster.workers.count", "whole number"),
        (cluster("workers: {rootVolumeSizeGB: 19}"), 8, "spec.cluster.workers.rootVolumeSizeGB", "from 20"),
        (cluster("highAvailability: {enabled: true}"), 8, "spec.cluster.highAvailability.enabled", "three"),
        (
            cluster("workers: {labels: {a: $(id)}}\nkubernetes: {install: true}"),
            8,
            "spec.cluster.workers.labels.a",
            "value",
        ),
        (aws("nvidiaDriver: {install: maybe}"), 7, "spec.nvidiaDriver.install", "true nor false"),
        (aws("nvidiaDriver: {install: true, source: latest}"), 7, "spec.nvidiaDriver.source", "runfile or git"),
        (aws("nvidiaDriver: {install: true, source: runfile}"), 7, "spec.nvidiaDriver", "runfile.url"),
        (aws("containerRuntime: {install: true, source: git}"), 7, "spec.containerRuntime", "git.ref"),
        (aws("containerRuntime: {install: true, name: podman}"), 7, "spec.containerRuntime.name", "crio"),
        (aws("containerRuntime: {install: true, version: new}"), 7, "spec.containerRuntime.version", "not a version"),
        (aws("kubernetes: {install: true, installer: k3s}"), 7, "spec.kubernetes.installer", "microk8s"),
        (aws("kubernetes: {install: true, installer: microk8s, source: latest}"), 7, "spec.kubernetes.source", "built"),
        (
            aws("kubernetes: {install: true, k8sFeatureGates: [A]}"),
            7,
            "spec.kubernetes.k8sFeatureGates[0]",
            "NAME=true",
        ),
        (ssh("knownHostsPolicy: ask"), 7, "spec.auth.sshConfig.knownHostsPolicy", "strict"),
        (ssh("maxRetries: -1"), 7, "spec.auth.sshConfig.maxRetries", "from 0"),
        (ssh("connectTimeout: 10"), 7, "spec.auth.sshConfig.connectTimeout", "10s"),
        (ssh("bastion: {username: a}"), 7, "spec.auth.sshConfig.bastion", "`host` is missing"),
        (template("inline: x"), 8, "spec.customTemplates[0]", "`name` is missing"),
        (template("name: a, inline: x, file: y"), 8, "spec.customTemplates[0]", "one script"),
        (template("name: a, inline: x, phase: later"), 8, "spec.customTemplates[0].phase", "post-install"),
        (template("name: a, inline: x}\n- {name: a, inline: x"), 9, "spec.customTemplates[1].name", "another"),
        (template("name: a, inline: x, env: {A-B: c}"), 8, "spec.customTemplates[0].env.A-B", "variable"),
        (
            template(&format!("name: a, inline: x, checksum: {}", "a".repeat(64))),
            8,
            "spec.customTemplates[0].checksum",
            "2d71",
        ),
    ] {
        let problems = parse(&file(&spec)).err().unwrap_or_else(|| panic!("accepted:\n{spec}"));
        let found: Vec<_> = problems.list().iter().map(|problem| (problem.line, problem.path.as_str())).collect();
        assert_eq!(found, [(line, path)], "{problems}");
        assert_mentions(problems, &[words]);
    }
}

#[test]
fn the_translators_errors_and_the_native_ones_come_in_one_pass() {
    let text = file(&format!("{AWS}kernel: {{version: 'a b'}}\nkubernetes: {{install: 2}}")) + "sheerleg: {mirror: {}}";
    let problems = parse(&text).unwrap_err();
    let paths: Vec<_> = problems.list().iter().map(|problem| problem.path.as_str()).collect();
    assert_eq!(paths, ["spec.kernel.version", "spec.kubernetes.install", "sheerleg.mirror"]);
}

#[test]
fn an_unknown_or_repeated_key_is_a_warning() {
    let text = file(
        "provider: aws\ninstance: {type: m5.large, image: {os: rocky-9}}\n\
         kubernetes: {install: false}\nkubernetes: {install: true, kubernetesVersion: v1.31.1}\nnvDriver: {install: true}",
    );
    assert!(parsed(&text).spec.kubernetes.is_some(), "the last one counts");
    assert_mentions(
        warnings(&text),
        &["6 spec.instance.image.os: ", "8 spec.kubernetes: the key", "9 spec.nvDriver: "],
    );
    let cures: Vec<_> = parsed(&text).warnings.into_iter().map(|warning| warning.help).collect();
    assert_mentions(cures.concat(), &["`instance.os`?", "`version`?", "`nvidiaDriver`?"]);
}

#[test]
fn what_is_unsafe_is_not_done_and_says_so() {
    let text = file(&format!("{SSH}auth: {{sshConfig: {{knownHostsPolicy: off}}}}"));
    assert_mentions(warnings(&text), &["host keys are always checked"]);
    let text = file(&format!("{SSH}customTemplates: [{{name: a, url: 'https://a.invalid/a.sh'}}]"));
    assert_mentions(warnings(&text), &["spec.customTemplates[0].url: this download has no checksum"]);
}

#[test]
fn no_message_shows_a_templates_env() {
    let text = file(&format!("{SSH}customTemplates:\n- name: a\n  inline: x\n  Env:\n    bad-name: canary"));
    let problems = parse(&text).unwrap_err();
    assert!(!format!("{problems} {problems:?}").contains("canary"), "{problems}");
}
