# RKE2 on SLES, with the driver and the toolkit on the hosts, through zypper. See docs/sles.md.
apiVersion: sheerleg/v1
kind: Cluster
name: sles-host-driver
provider: ssh
nodes:
  - {name: server, os: sles-15, hosts: [server.example.com], gpu: false}
  - {name: gpu, os: sles-15, hosts: ["gpu-[1:2].example.com"]}
gpu:
  driver: {branch: 580, managedBy: host} # SUSE's signed modules, with NVIDIA's user space
  toolkit: {}
  operator: {version: v26.3.3} # runs neither a driver nor a toolkit; without it, the device plugin is installed
kubernetes: {distribution: rke2, version: v1.34.3+rke2r1}
