//! The file that `sheerleg init` writes.

use super::{API_VERSION, KIND};
use crate::catalog::aws::OfficialImage;
use crate::catalog::kubernetes::DEFAULT_VERSION;
use crate::catalog::{Arch, Os};
use crate::failure::{Failure, Result};

pub fn starter(provider: &str, os: &Os) -> Result<String> {
    let machines = match provider {
        "local" => format!(
            "\
provider: local  # each node is a container on this machine
nodes:  # pools; a pool's nodes are NAME-1, NAME-2, ...
  - {{name: cp, role: control-plane, os: {os}}}
  - {{name: worker, role: worker, count: 1, os: {os}}}"
        ),
        "ssh" => format!(
            "\
provider: ssh  # hosts that exist; each needs sshd, and root or sudo
ssh:  # what is absent comes from your ssh_config
  user: {user}
  # key: ~/.ssh/id_ed25519
  # jump: bastion.example.com
nodes:  # replace these addresses with yours; a range such as \"gpu-[01:04].example.com\" works too
  - {{name: cp, role: control-plane, os: {os}, hosts: [192.0.2.11]}}
  - {{name: worker, role: worker, os: {os}, hosts: [192.0.2.21, 192.0.2.22]}}",
            user = os.cloud_user
        ),
        "aws" if OfficialImage::of(os, Arch::default()).is_none() => {
            return Err(Failure::usage(format!("{os} has no AMI outside the AWS Marketplace"))
                .cure("start from another `--os`, then set each pool's `image` to one that you subscribe to"));
        }
        "aws" => format!(
            "\
provider:
  aws:  # credentials come from the environment or your profile, as for the AWS CLI
    region: us-west-2
    ttl: 8h  # after that, `sheerleg cleanup --expired` removes the cluster
    # allowFrom: [203.0.113.0/24]  # who may reach SSH and the API; if absent, this machine
nodes:  # pools; a pool's nodes are NAME-1, NAME-2, ... They are billed until `sheerleg down`.
  - {{name: cp, role: control-plane, os: {os}, instanceType: m5.xlarge}}
  - name: worker
    role: worker
    count: 1
    os: {os}
    instanceType: m5.xlarge  # for a GPU: g4dn.xlarge, and the next line
    # gpu: {{driver: {{}}, toolkit: {{}}}}"
        ),
        _ => {
            return Err(Failure::usage(format!("there is no starter file for the provider `{provider}`"))
                .cure("use `--provider local`, `--provider ssh` or `--provider aws`"));
        }
    };
    Ok(format!(
        "\
# `sheerleg check` validates this file, `sheerleg plan` shows what would change, and `sheerleg up` builds it.
apiVersion: {API_VERSION}
kind: {KIND}
name: my-cluster
{machines}
kubernetes:
  version: v{DEFAULT_VERSION}
  cni: calico  # or flannel, cilium, bridge, none
"
    ))
}
