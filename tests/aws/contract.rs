//! The code, the policy in the docs and AWS's service models agree. The proxy checks each request as it passes.

use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::{Value, json};
use sheerleg::providers::aws::Call;

use crate::support::*;

fn source() -> String {
    let directories =
        ["src/providers/aws", "src/providers/aws/api"].map(|path| std::fs::read_dir(checkout().join(path)));
    let files = directories.into_iter().flatten().flatten().flatten().map(|file| file.path());
    files
        .filter(|path| path.is_file() && !path.ends_with("call.rs"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn the_policy_allows_the_calls_that_the_code_makes_and_no_others() {
    let policy: Value = serde_json::from_str(include_str!("../../docs/aws-policy.json")).unwrap();
    let actions = items(&policy["Statement"]).iter().flat_map(|statement| items(&statement["Action"]));
    let allowed: BTreeSet<String> = actions.map(|action| text(action).into()).collect();
    // Anyone may ask who they are. The others are used by AWS on the caller's behalf.
    let called = Call::ALL.iter().filter(|call| **call != Call::GetCallerIdentity).map(|call| call.action());
    let implied = ["iam:CreateServiceLinkedRole", "ec2:DescribeAccountAttributes", "ec2:GetSecurityGroupsForVpc"]
        .map(String::from);
    assert_eq!(allowed, called.chain(implied).collect());

    let source = source();
    for call in Call::ALL {
        assert!(
            Regex::new(&format!(r"\b{}\b", call.name())).unwrap().is_match(&source),
            "nothing calls {}",
            call.name()
        );
    }
}

#[test]
fn every_element_that_is_read_is_in_the_model_of_some_reply() {
    let (source, read) = (
        source(),
        Regex::new(r#"(?:\.(?:text|texts|all)\(|reply: )"([^"]+)"|"(\w+/(?:item|member)\b[^"]*)""#).unwrap(),
    );
    let paths: BTreeSet<&str> =
        read.captures_iter(&source).map(|found| found.get(1).or(found.get(2)).unwrap().as_str()).collect();
    assert!(paths.len() > 60, "{paths:?}");
    let calls = Vec::from_iter(Call::ALL.iter().map(|call| call.action()));
    let with_a_mistake = Vec::from_iter(paths.into_iter().chain(["instanceState/nome"]));
    assert_eq!(User::new().control(json!({"paths": with_a_mistake, "of": calls})), json!(["instanceState/nome"]));
}
