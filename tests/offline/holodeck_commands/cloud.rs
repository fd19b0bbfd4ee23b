//! The verbs and the Action against moto. There is no ssh here, so each run fails with its instances running.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use super::runner::{Job, node};
use crate::support::{Run, Sandbox, assert_mentions, tool};

const FILE: &str = "\
apiVersion: holodeck.nvidia.com/v1alpha1
kind: Environment
metadata: {name: holodeck}
spec:
  provider: aws
  auth: {}
  instance: {type: m5.large, region: us-west-2, os: amazon-linux-2023}
sheerleg:
  provider: {aws: {allowFrom: 198.51.100.0/24}}
";
const REGION: &str = "us-west-2";
const RUNNING: &str = "DescribeInstances&Filter.1.Name=instance-state-name&Filter.1.Value.1=running";
const OWN_VPCS: &str = "DescribeVpcs&Filter.1.Name=tag-key&Filter.1.Value.1=sheerleg:id";
const SECRET: &str = "the-secret-access-key";

struct Account {
    moto: Child,
    address: String,
    sandbox: Sandbox,
}

impl Account {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("programs")).unwrap();
        std::os::unix::fs::symlink("/usr/bin/ssh-keygen", sandbox.path("programs/ssh-keygen")).unwrap();
        let mut moto = sandbox.program(tool("moto_server"));
        let mut moto =
            moto.args(["-H", "127.0.0.1", "-p", "0"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(moto.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.split_once("Running on http://")?.1.to_owned())).unwrap();
        std::thread::spawn(|| log.count());
        Self { moto, address, sandbox }
    }

    fn reached_by(&self, mut command: Command) -> Command {
        command.env("AWS_ENDPOINT_URL", format!("http://{}", self.address)).env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("PATH", self.sandbox.path("programs"));
        command
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.reached_by(self.sandbox.command(line));
        command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", SECRET);
        command
    }

    fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Its only credentials are its inputs.
    fn job(&self, name: &str, config: &str) -> Job {
        let mut job = Job::new(self.sandbox.path(name), config);
        job.inputs.extend([("aws_access_key_id", "test".into()), ("aws_secret_access_key", SECRET.into())]);
        job
    }

    fn step(&self, job: &Job, step: &str) -> Run {
        Run::of(&mut job.step(self.reached_by(self.sandbox.program(node())), step))
    }

    /// The text of each `element` in EC2's answer. moto takes the region from the signature, and checks no more of it.
    fn ask(&self, region: &str, call: &str, element: &str) -> Vec<String> {
        let body = format!("Version=2016-11-15&Action={call}");
        let request = format!(
            "POST / HTTP/1.0\r\nHost: {}\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\
             Authorization: AWS4-HMAC-SHA256 Credential=test/20260101/{region}/ec2/aws4_request\r\n\r\n{body}",
            self.address,
            body.len()
        );
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).unwrap();
        assert_mentions(answer.lines().next().unwrap(), &[" 200 "]);
        answer.split(&format!("<{element}>")).skip(1).map(|rest| rest.split('<').next().unwrap().into()).collect()
    }

    fn counts(&self, region: &str) -> [usize; 2] {
        [self.ask(region, RUNNING, "instanceType").len(), self.ask(region, OWN_VPCS, "isDefault").len()]
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let _ = self.moto.kill().and_then(|()| self.moto.wait());
    }
}

#[test]
fn create_makes_no_duplicate_takes_over_no_machine_and_delete_leaves_nothing() {
    let account = Account::new();
    account.sandbox.write("env.yaml", FILE);
    let rehearsal = account.run("dryrun -f env.yaml").exits(0);
    assert_mentions(rehearsal.stdout, &["aws/vpc"]);
    assert_eq!(account.counts(REGION), [0, 0]);
    for _ in 0..2 {
        assert_mentions(account.run("create -f env.yaml").exits(1).stderr, &["billed", "sheerleg delete holodeck\n"]);
        assert_eq!(account.counts(REGION), [1, 1]);
    }
    let described = account.run("describe holodeck -o json").exits(0).json();
    assert_eq!(described["status"]["state"], "degraded (ProvisioningFailed)");
    assert_eq!(described["provider"]["username"], "ec2-user");
    assert_eq!(described["awsResources"]["publicDNS"], account.ask(REGION, RUNNING, "dnsName")[0]);

    for _ in 0..2 {
        assert_mentions(account.run("create -f env.yaml -c other").exits(1).stderr, &["delete holodeck-", " -c /"]);
        assert_eq!(account.counts(REGION), [2, 2]);
    }
    account.sandbox.write("namesake.yaml", &FILE.replace("m5.large", "m5.xlarge"));
    let elsewhere = Run::of(account.command("create -f namesake.yaml").env("AWS_REGION", "eu-west-1")).exits(1);
    assert_mentions(elsewhere.stderr, &["$AWS_REGION comes first", "this environment is holodeck-"]);
    account.run("create -f namesake.yaml").exits(1);
    assert_eq!([account.counts(REGION), account.counts("eu-west-1")], [[2, 2], [1, 1]]);

    for cache in ["", "-c other"] {
        let ids = account.run(&format!("list -q {cache}")).exits(0).stdout;
        account.run(&format!("delete {ids} {cache}")).exits(0);
    }
    assert_eq!([account.counts(REGION), account.counts("eu-west-1")], [[0, 0]; 2]);
}

#[test]
fn jobs_never_share_a_cluster_and_the_post_step_or_a_sweep_removes_each() {
    let account = Account::new();
    let file = FILE.replace("auth: {}", "auth: {keyName: absent, privateKey: /home/runner/.cache/absent}");
    let mut jobs = ["wiped", "damaged", "swept", "expired"].map(|name| account.job(name, &file));
    jobs[3].inputs.insert("ttl", "1s".into());
    for job in &jobs {
        assert_mentions(account.step(job, "main").exits(1).stderr, &["cannot run ssh", "billed"]);
        assert!(!job.reveals(SECRET) && !job.reveals("PRIVATE KEY"));
    }
    assert_eq!(account.counts(REGION), [4, 4]);
    let [wiped, damaged, swept, _] = &jobs;
    let of = |job: &Job, call: &str, element| {
        let name = &job.read("GITHUB_OUTPUT")["name"];
        account.ask(REGION, &format!("{call}&Filter.2.Name=tag:sheerleg:cluster&Filter.2.Value.1={name}"), element)
    };
    let tags: Vec<_> = std::iter::zip(of(wiped, OWN_VPCS, "key"), of(wiped, OWN_VPCS, "value")).collect();
    for (key, value) in
        [("sheerleg:ttl", "28800s"), ("Project", "holodeck"), ("GitHubRunId", "77"), ("Actor", "dependabot_bot_")]
    {
        assert!(tags.contains(&(key.into(), value.into())), "{key} in {tags:?}");
    }
    let cached = std::fs::read_to_string(wiped.path("workspace/.cache/holodeck.yaml")).unwrap();
    let (host, vpc) = (&of(wiped, RUNNING, "dnsName")[0], &of(wiped, OWN_VPCS, "vpcId")[0]);
    assert_mentions(cached, &["name: public-dns-name", host, "name: vpc-id", vpc]);

    ["workspace", "temp"].iter().for_each(|name| std::fs::remove_dir_all(wiped.path(name)).unwrap());
    let state = format!("temp/sheerleg/clusters/{}/state.json", damaged.read("GITHUB_STATE")["name"]);
    std::fs::write(damaged.path(&state), "{").unwrap();
    for (job, left) in [(wiped, 3), (damaged, 2), (damaged, 2)] {
        account.step(job, "post").exits(0);
        assert_eq!(account.counts(REGION), [left; 2]);
    }

    let mut sweep = account.job("sweep", "");
    sweep.inputs.extend([("action", "cleanup".into()), ("aws_region", REGION.into())]);
    account.step(&sweep, "main").exits(0);
    assert_eq!(account.counts(REGION), [1, 1]);
    sweep.inputs.extend([("vpc_ids", of(swept, OWN_VPCS, "vpcId").join(" ")), ("force_cleanup", "true".into())]);
    account.step(&sweep, "main").exits(0);
    assert_eq!(account.counts(REGION), [0, 0]);
    sweep.inputs.insert("vpc_ids", "--expired".into());
    assert_mentions(account.step(&sweep, "main").exits(2).stderr, &["vpc_ids"]);
}
