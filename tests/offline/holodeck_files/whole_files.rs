//! Whole files, through the binary.

use std::fs;

use sheerleg::spec::foreign;

use super::{SSH, file, source};
use crate::support::{Run, Sandbox, assert_mentions, checkout, tool};

const EVERYTHING: &str = include_str!("everything.yaml");

/// It passes `check` and `plan --offline`, and so does its conversion, with the same plan.
#[track_caller]
fn assert_plans_as_its_conversion(text: &str) {
    let sandbox = Sandbox::with_file(text);
    sandbox.write("native.yaml", &foreign::convert(&source(text)).unwrap_or_else(|errors| panic!("{errors}")).0);
    sandbox.run("check").exits(0);
    let [original, native] = ["", "-f native.yaml"].map(|file| sandbox.run(&format!("plan --offline -o json {file}")));
    assert_eq!(original.exits(0).stdout, native.exits(0).stdout);
}

#[test]
fn real_files_pass_and_plan_as_their_conversions() {
    let Ok(collections) = fs::read_dir(checkout().join("../shared/data/holodeck")) else {
        return println!("skipped: there is no ../shared");
    };
    let files = collections.flat_map(|collection| fs::read_dir(collection.unwrap().path())).flatten();
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "yaml"));
    let checked = paths.inspect(|path| println!("{}", path.display()));
    assert_ne!(checked.map(|path| assert_plans_as_its_conversion(&fs::read_to_string(path).unwrap())).count(), 0);
}

#[test]
fn a_conversion_is_short_and_keeps_paths_and_spellings() {
    assert_plans_as_its_conversion(EVERYTHING);
    insta::assert_snapshot!(foreign::convert(&source(EVERYTHING)).unwrap().0);
}

#[test]
fn an_existing_host_is_planned_offline_and_its_script_passes_shellcheck() {
    let stack = "containerRuntime: {install: true, name: docker}\nkubernetes: {install: true}";
    let sandbox = Sandbox::with_file(&file(&format!("{SSH}{stack}")));
    let script = sandbox.run("plan --offline --script node-1").exits(0).stdout;
    assert_mentions(&script, &["hooks/login-docker-group", "hooks/login-kubeconfig", "jammy"]);
    Run::of(sandbox.program(tool("shellcheck")).args(["-s", "sh"]).arg(sandbox.write("plan.sh", &script))).exits(0);
}

#[test]
fn a_relative_path_is_beside_the_file_or_else_in_the_working_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("tests/env.yaml", &file(&format!("{SSH}customTemplates: [{{name: a, file: ./a.sh}}]")));
    let plan = || sandbox.run("plan --offline -o json -f tests/env.yaml").exits(0).stdout;
    sandbox.write("a.sh", "echo from the working directory");
    assert_mentions(plan(), &["from the working directory"]);
    sandbox.write("tests/a.sh", "echo from beside the file");
    assert_mentions(plan(), &["from beside the file"]);
}

#[test]
fn a_missing_file_or_checksum_is_planned_and_stops_only_up() {
    for (section, warning, refusal) in [
        ("customTemplates: [{name: a, file: a.sh}]", "a.sh, so the plan leaves it out", "the script of hook a"),
        ("kubernetes: {install: true, installer: kind, kindConfig: a.yaml}", "leaves it out", "a.yaml"),
        ("customTemplates: [{name: a, url: 'https://a.invalid/a'}]", "has no checksum", "error: cannot use https"),
        (
            "nvidiaDriver: {install: true, source: runfile, runfile: {url: 'https://a.invalid/a.run'}}",
            "has no checksum",
            "error: cannot use https",
        ),
    ] {
        let text = file(&format!("{SSH}{section}"));
        assert_plans_as_its_conversion(&text);
        let sandbox = Sandbox::with_file(&text);
        assert_mentions(sandbox.run("plan --offline").exits(0).stderr, &[warning]);
        assert_mentions(sandbox.run("up").exits(2).stderr, &[refusal]);
        assert!(!sandbox.path("state/clusters/demo/state.json").exists());
    }
}

#[test]
fn a_template_that_is_not_what_its_checksum_says_is_refused() {
    let template =
        format!("customTemplates: [{{name: a, file: a.sh, checksum: 'sha256:{}'}}]", sheerleg::catalog::sha256("true"));
    let sandbox = Sandbox::with_file(&file(&format!("{SSH}{template}")));
    sandbox.write("a.sh", "true");
    sandbox.run("plan --offline").exits(0);
    sandbox.write("a.sh", "false");
    assert_mentions(sandbox.run("plan --offline").exits(2).stderr, &["a.sh", "its SHA-256 is"]);
}
