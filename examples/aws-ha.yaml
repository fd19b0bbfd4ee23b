# Three control planes behind a network load balancer, and GPU workers on spot instances.
apiVersion: sheerleg/v1
kind: Cluster
name: team-gpu
provider:
  aws:
    region: us-west-2
    allowFrom: [203.0.113.0/24]  # your office or VPN
    ttl: 2d
    tags: {team: ml}
nodes:
  - {name: cp, role: control-plane, count: 3, os: rocky-9, instanceType: m5.xlarge}
  - name: gpu
    role: worker
    count: 2
    os: amazon-linux-2023
    instanceType: g4dn.xlarge
    spot: true
    disk: 120GiB
    gpu:
      driver: {branch: 580}
      toolkit: {cdi: true}
kubernetes: {version: v1.34.3}
