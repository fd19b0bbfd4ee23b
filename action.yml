name: sheerleg
description: Creates a verified GPU cluster for the job, and removes it when the job ends. Takes Holodeck's inputs.

inputs:
  action:
    description: '`create` or `cleanup`.'
    default: create
  holodeck_config:
    description: For `create`, the path in the workspace of a Holodeck Environment or a sheerleg file.
  aws_access_key_id:
    description: Left out, the job's own credentials are used.
  aws_secret_access_key:
    description: Goes with `aws_access_key_id`.
  aws_ssh_key:
    description: The private key of the file's key pair. Left out, a key is made for the cluster.
  aws_region:
    description: The region for `cleanup`, and for a file that names none.
  vpc_ids:
    description: For `cleanup`, the VPCs to remove, with spaces between them. Left out, expired clusters are removed.
  force_cleanup:
    description: For `cleanup`, `true` is the same as `sheerleg cleanup --force`.
    default: 'false'
  vsphere_ssh_key:
    description: Not used.
  vsphere_username:
    description: Not used.
  vsphere_password:
    description: Not used.
  ttl:
    description: How long until a sweep may remove the cluster. Left out, it is the file's `ttl`, or else 8h.
  sheerleg_binary:
    description: The path of a sheerleg to run. Left out, a release's is downloaded, and any other ref's is built.

outputs:
  name:
    description: The cluster's name, for `sheerleg` in later steps.
  kubeconfig:
    description: The path of the kubeconfig, where there is Kubernetes.
  host:
    description: The first control plane's name or address.
  user:
    description: Who to log in as.
  ssh_key:
    description: The path of the private key, outside the workspace.

runs:
  using: node24
  main: action/main.mjs
  post: action/post.mjs
  post-if: always()

branding:
  icon: server
  color: blue
