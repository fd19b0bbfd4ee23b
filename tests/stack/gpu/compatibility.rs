use crate::support::parse;

/// The errors or else the warnings of a file with two pools, the second with `own` settings.
fn findings(own: &str, sections: &str) -> Result<String, String> {
    let text = format!(
        "name: test\nprovider: ssh\nnodes:\n- {{name: a, hosts: [a.invalid]}}\n- {{name: b, hosts: [b.invalid], {own}}}\n{sections}"
    );
    parse(&text).map(|parsed| format!("{:?}", parsed.warnings)).map_err(|problems| problems.render(false))
}

#[test]
fn what_cannot_work_is_an_error() {
    for (own, sections, complaint) in [
        ("gpu: {operator: {}}", "gpu: {}\nkubernetes: {}", "pools a and b disagree"),
        ("gpu: {operator: {version: v26.7.0}}", "gpu: {operator: {}}\nkubernetes: {}", "pools a and b disagree"),
        ("", "gpu: {toolkit: {version: 1.13.5}}", "use 1.14 or later"),
        ("runtime: docker", "gpu: {operator: {}}\nkubernetes: {}", "one kind of runtime"),
    ] {
        let errors = findings(own, sections).unwrap_err();
        assert!(errors.contains(complaint), "{errors}");
    }
}

#[test]
fn what_is_newer_than_the_catalogue_is_a_warning() {
    assert!(findings("", "gpu: {toolkit: {version: 1.99}}").unwrap().contains("newer than the catalogue"));
    let warnings = findings("", "gpu: {operator: {version: v99.1.0}}\nkubernetes: {}").unwrap();
    assert!(warnings.contains("no checksum for v99.1.0"), "{warnings}");
}

#[test]
fn what_needs_kubernetes_draws_a_warning_without_it() {
    for gpu in ["gpu: {operator: {}}", "gpu: {devicePlugin: true}"] {
        assert!(findings("", gpu).unwrap().contains("the file has no Kubernetes"));
    }
}

#[test]
fn a_pool_without_gpus_does_not_disagree_about_the_operator() {
    assert_eq!(findings("gpu: false", "gpu: {operator: {version: 26.3}}\nkubernetes: {}"), Ok("[]".into()));
}
