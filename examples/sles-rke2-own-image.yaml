# RKE2 on SLES, where the GPU Operator runs the driver from an image of your own. See docs/driver-image.md.
#
#   sheerleg driver-image build -f sles-rke2-own-image.yaml --credentials SCCcredentials
#   sheerleg up -f sles-rke2-own-image.yaml
apiVersion: sheerleg/v1
kind: Cluster
name: sles-own-image
provider: ssh
nodes:
  - {name: server, os: sles-15, hosts: [server.example.com], gpu: false}
  - name: gpu
    os: sles-15
    hosts: ["gpu-[1:2].example.com"]
    host:
      kernel: {version: 6.4.0-150700.53.6-default}   # the image is for this kernel, which also names the service pack
gpu:
  driver:
    managedBy: operator
    image: registry.example.com/nvidia/driver
    version: 580.95.05
    build: precompiled               # without this, one image serves every kernel and each node compiles
    pullSecret: {file: auth.json}    # from `podman login --authfile auth.json registry.example.com`
  operator: {version: v26.3.3}
kubernetes: {distribution: rke2, version: v1.34.3+rke2r1}
