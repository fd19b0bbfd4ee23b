# RKE2 on SLES, with the GPU Operator running the driver from SUSE's image. See docs/operator.md.
apiVersion: sheerleg/v1
kind: Cluster
name: sles-operator
provider: ssh
nodes:
  - {name: server, role: control-plane, os: sles-15, hosts: [server.example.com], gpu: false}
  - {name: gpu, role: worker, os: sles-15, hosts: ["gpu-[1:2].example.com"]}
gpu:
  driver: {branch: 595, managedBy: operator} # another branch and `sheerleg up` rolls it out, node by node
  operator: {version: v26.3.3}
kubernetes: {distribution: rke2, version: v1.34.3+rke2r1}
