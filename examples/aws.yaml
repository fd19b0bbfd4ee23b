# One GPU machine on AWS, from nothing to a CUDA workload. It is billed until `sheerleg down`.
apiVersion: sheerleg/v1
kind: Cluster
name: gpu-box
provider:
  aws: {region: us-west-2, ttl: 8h}
nodes:
  - {name: gpu, os: rocky-9, instanceType: g4dn.xlarge}
gpu:
  driver: {branch: 580}
  toolkit: {cdi: true}
kubernetes: {version: v1.34.3}
