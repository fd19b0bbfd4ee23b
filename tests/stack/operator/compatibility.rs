use crate::support::{file, parse};

/// The errors, or else the warnings.
fn findings(os: &str, gpu: &str) -> Result<String, String> {
    let text = file(os, "x86_64", &format!("kubernetes: {{distribution: rke2}}\ngpu: {gpu}"));
    parse(&text).map(|parsed| format!("{:?}", parsed.warnings)).map_err(|problems| problems.render(false))
}

#[test]
fn containerd_config_in_the_users_values_draws_a_warning_on_rke2() {
    let template = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml.tmpl";
    let gpu =
        format!("{{operator: {{values: {{toolkit: {{env: [{{name: CONTAINERD_CONFIG, value: {template}}}]}}}}}}}}");
    let warnings = findings("sles-15", &gpu).unwrap();
    assert!(warnings.contains("CONTAINERD_CONFIG") && warnings.contains("reboot"), "{warnings}");
    assert_eq!(parse(&file("sles-15", "x86_64", &format!("kubernetes: {{}}\ngpu: {gpu}"))).unwrap().warnings.len(), 0);
}

#[test]
fn what_the_operator_would_ignore_is_said() {
    for (gpu, complaint) in [
        ("{driver: {managedBy: operator, fabricManager: true}}", "image decides"),
        ("{driver: {image: example.com/a/b}}", "managedBy: operator"),
        ("{driver: {pullSecret: {env: A}}}", "managedBy: operator"),
        ("{driver: {managedBy: operator}, operator: {values: {driver: {enabled: false}}}}", "switches off"),
    ] {
        let warnings = findings("sles-15", gpu).unwrap();
        assert!(warnings.contains(complaint), "{gpu}: {warnings}");
    }
}

#[test]
fn a_driver_that_no_image_can_hold_is_an_error() {
    let errors = findings("sles-15", "{driver: {managedBy: operator, git: {ref: 580.65.06}}}").unwrap_err();
    assert!(errors.contains("from an image"), "{errors}");
    let old_branch = "{driver: {managedBy: operator, branch: 570}}";
    assert!(findings("ubuntu-24.04", old_branch).unwrap_err().contains("name the whole release"));
    assert_eq!(findings("sles-15", old_branch), Ok("[]".into()));
}

#[test]
fn pools_may_differ_unless_the_values_forbid_the_resources() {
    let with = |values: &str| {
        parse(&format!(
            "name: t\nprovider: ssh\nnodes: [{{name: a, hosts: [a.invalid]}}, {{name: b, hosts: [b.invalid], gpu: {{driver: {{branch: 595}}}}}}]\n\
             kubernetes: {{}}\ngpu: {{driver: {{branch: 580, managedBy: operator}}, operator: {{values: {values}}}}}"
        ))
    };
    assert_eq!(with("{}").unwrap().warnings.len(), 0);
    let errors = with("{driver: {nvidiaDriverCRD: {enabled: false}}}").unwrap_err().render(false);
    assert!(errors.contains("pools a and b ask for different drivers"), "{errors}");
}
