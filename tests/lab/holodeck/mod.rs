//! Holodeck's verbs and Action, on a host that an Environment with the provider ssh names.

mod action;
mod verbs;

#[path = "../../common/runner.rs"]
mod runner;

use serde_json::Value;

use crate::support::{Hosts, mirrors, pool};

const HOST: &str = "host-1";

fn host() -> Hosts {
    Hosts::new(&pool("host", "debian-12", ""))
}

/// `spec` and `native` are further lines of `spec` and `sheerleg`.
fn environment(hosts: &Hosts, key: &str, spec: &str, native: &str) -> String {
    let indented = |text: &str| text.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let (address, known_hosts) = (hosts.address(HOST), hosts.machines.path("known_hosts"));
    let spec = format!(
        "provider: ssh\nauth: {{username: sheerleg, privateKey: {key}}}\ninstance: {{hostUrl: {address}}}\n{spec}"
    );
    let native = format!("ssh: {{config: /dev/null, knownHosts: {known_hosts:?}}}\n{}{native}", mirrors());
    let header = "apiVersion: holodeck.nvidia.com/v1alpha1\nkind: Environment\nmetadata: {name: My_Env}";
    format!("{header}\nspec:\n{}sheerleg:\n{}", indented(&spec), indented(&native))
}

/// As workflows read it from the cache file.
fn public_dns_name(cache_file: &std::path::Path) -> String {
    let cached: Value = serde_saphyr::from_str(&std::fs::read_to_string(cache_file).unwrap()).unwrap();
    let properties = cached["status"]["properties"].as_array().unwrap();
    properties.iter().find(|property| property["name"] == "public-dns-name").unwrap()["value"].as_str().unwrap().into()
}
