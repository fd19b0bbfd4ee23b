//! Where credentials, the region and the endpoints come from.

use std::process::Command;

use serde_json::json;

use crate::support::*;

fn keyless(user: &User, arguments: &str) -> Command {
    let mut command = user.command(arguments);
    command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
    command
}

#[test]
fn the_files_profile_wins_over_the_environment_and_brings_its_region() {
    let user = User::new();
    user.file(&format!("{ALLOWED}, profile: lab"), ONE_NODE);
    let keys = format!("aws_access_key_id = {}.profiled\naws_secret_access_key = secret", user.account);
    user.write(".aws/config", &format!("[profile lab]\nregion = eu-west-1\n{keys}\n"));
    let run = user.finish(user.command("plan").env_remove("AWS_REGION")).exits(0);
    assert!(run.calls.iter().all(|call| call["person"] == "profiled" && call["region"] == "eu-west-1"));
    assert!(!run.calls.is_empty());
}

#[test]
fn a_web_identity_is_exchanged_once() {
    let user = User::new();
    user.write("token", "a-token-from-the-runner");
    let mut command = keyless(&user, "cleanup --expired");
    command.env("AWS_WEB_IDENTITY_TOKEN_FILE", user.path("token"));
    let run = user.finish(command.env("AWS_ROLE_ARN", format!("arn:aws:iam::{}:role/ci", user.account))).exits(0);
    assert_eq!(run.params("AssumeRoleWithWebIdentity").len(), 1);
    assert_eq!(run.calls.last().unwrap()["person"], "ci");
}

#[test]
fn credentials_that_expire_are_fetched_again() {
    let user = User::new();
    let keys = format!(r#"{{"Version": 1, "AccessKeyId": "{}.%s", "SecretAccessKey": "secret"}}"#, user.account);
    user.write("renew", &format!("[ -e used ] && age=new || age=old\n: >used\nprintf '{keys}' $age\n"));
    user.write(".aws/config", "[default]\ncredential_process = sh renew\n");
    user.set(json!({"expired": ["old"]}));
    let run = user.finish(&mut keyless(&user, "os ami rocky-9")).exits(0);
    assert_eq!(Vec::from_iter(run.calls.iter().map(|call| text(&call["person"]))), ["old", "new"]);
}

#[test]
fn a_service_may_have_an_endpoint_of_its_own() {
    let user = User::new();
    let own = format!("{}/elb", proxy_url());
    let run =
        user.finish(user.command("cleanup --expired").env("AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2", own)).exits(0);
    assert!(run.calls.iter().all(|call| (call["path"] == "/elb") == (call["service"] == "elasticloadbalancing")));
}

#[test]
fn what_is_missing_or_unusable_is_named() {
    let user = User::with(ONE_NODE);
    user.finish(&mut keyless(&user, "up")).exits(1).says(&["no AWS credentials", "aws sso login"]);
    user.finish(user.command("up").env_remove("AWS_REGION")).exits(2).says(&["no AWS region"]);
    user.write("ca.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    user.finish(user.command("up").env("AWS_CA_BUNDLE", "ca.pem")).exits(2).says(&["cannot use AWS_CA_BUNDLE"]);
}
