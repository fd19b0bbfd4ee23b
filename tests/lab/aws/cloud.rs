//! moto in the lab, with a lab host behind each of its instances.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::gpu_set_up;
use crate::support::{Cluster, Run, image_of, lab};
use crate::tools::tool;

/// The lab's own address.
pub const CALLER: &str = "198.18.0.1";
pub const REGION: &str = "us-west-2";
/// An instance of this type answers only after [`Cloud::finish_slow_boots`].
pub const SLOW_TYPE: &str = "m5.metal";

/// The OS, its user, and the owner and the name of its AMI.
const IMAGES: [[&str; 4]; 4] = [
    ["rocky-9", "rocky", "792107900819", "Rocky-9-EC2-Base-9.6-20250531.0.x86_64"],
    ["amazon-linux-2023", "ec2-user", "137112412989", "al2023-ami-2023.8.20250818.0-kernel-6.1-x86_64"],
    ["fedora-42", "fedora", "125523088429", "Fedora-Cloud-Base-AmazonEC2.x86_64-42-20250901.0"],
    ["debian-12", "admin", "136693071363", "debian-12-amd64-20250814-2204"],
];

/// Every VPC has the same range, and the lab has one routing table.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub struct Cloud {
    hypervisor: Child,
    url: String,
    directory: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Cloud {
    pub fn start() -> Self {
        let turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let directory = TempDir::new().unwrap();
        let amis = IMAGES.iter().enumerate().map(|(number, [_, _, owner, name])| {
            json!({
                "ami_id": format!("ami-{number:017}"), "name": name, "description": name, "owner_id": owner,
                "owner_alias": (*owner == "137112412989").then_some("amazon"), "public": true, "state": "available",
                "architecture": "x86_64", "virtualization_type": "hvm", "hypervisor": "xen", "image_type": "machine",
                "root_device_type": "ebs", "root_device_name": "/dev/sda1", "sriov": "simple", "platform": null,
            })
        });
        let catalogue = directory.path().join("amis.json");
        std::fs::write(&catalogue, Value::from_iter(amis).to_string()).unwrap();
        let settings = json!({
            "caller": CALLER,
            "region": REGION,
            "images": IMAGES.map(|[os, user, _, name]| json!({"prefix": name[..6], "user": user, "image": image_of(os)})),
            "entrypoint": include_str!("../../../src/providers/local/entrypoint.sh"),
            "giveGpu": gpu_set_up(),
            "slow": {"type": SLOW_TYPE, "until": directory.path().join("booted")},
        });
        let mut command = lab(&["run"]);
        isolate(&mut command, &directory);
        command.arg(tool("python")).arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/aws/hypervisor.py"));
        command.arg(settings.to_string()).env("MOTO_AMIS_PATH", catalogue);
        let mut hypervisor = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(hypervisor.stdout.take().unwrap()).lines().next();
        Self { hypervisor, url: url.expect("moto did not start").unwrap(), directory, _turn: turn }
    }

    /// Gives the command this cloud's credentials, and no way to any other.
    pub fn reached_by(&self, mut command: Command) -> Command {
        isolate(&mut command, &self.directory);
        command.env("AWS_ENDPOINT_URL", &self.url).env("AWS_REGION", REGION);
        command.env("AWS_ACCESS_KEY_ID", "lab").env("AWS_SECRET_ACCESS_KEY", "lab");
        command
    }

    pub fn run(&self, cluster: &Cluster, arguments: &[&str]) -> Run {
        Run::of(&mut self.reached_by(cluster.command(arguments)))
    }

    pub fn finish_slow_boots(&self) {
        std::fs::write(self.directory.path().join("booted"), "").unwrap();
    }

    /// What a line of Python prints, given boto3's `ec2` and `elb`.
    pub fn ask(&self, line: &str) -> String {
        let program =
            format!("import boto3\nec2, elb = (boto3.client(name, '{REGION}') for name in ('ec2', 'elbv2'))\n{line}");
        let mut command = self.reached_by(lab(&["run"]));
        Run::of(command.arg(tool("python")).args(["-c", &program])).succeeded().stdout.trim().into()
    }

    /// The id of everything in the account that is not terminated.
    pub fn contents(&self) -> String {
        self.ask(
            "print(sorted(each[key] for key, listed in [
                ('InstanceId', [i for r in ec2.describe_instances()['Reservations'] for i in r['Instances']]),
                ('VolumeId', ec2.describe_volumes()['Volumes']),
                ('KeyName', ec2.describe_key_pairs()['KeyPairs']),
                ('GroupId', ec2.describe_security_groups()['SecurityGroups']),
                ('SubnetId', ec2.describe_subnets()['Subnets']),
                ('RouteTableId', ec2.describe_route_tables()['RouteTables']),
                ('InternetGatewayId', ec2.describe_internet_gateways()['InternetGateways']),
                ('VpcId', ec2.describe_vpcs()['Vpcs']),
                ('LoadBalancerArn', elb.describe_load_balancers()['LoadBalancers']),
                ('TargetGroupArn', elb.describe_target_groups()['TargetGroups']),
            ] for each in listed if 'terminated' not in str(each.get('State'))))",
        )
    }
}

fn isolate(command: &mut Command, directory: &TempDir) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    let nothing = directory.path().join("absent");
    command.env("AWS_CONFIG_FILE", &nothing).env("AWS_SHARED_CREDENTIALS_FILE", nothing);
    command.env("AWS_EC2_METADATA_DISABLED", "true");
}

impl Drop for Cloud {
    fn drop(&mut self) {
        drop(self.hypervisor.stdin.take());
        let _ = self.hypervisor.wait();
    }
}
