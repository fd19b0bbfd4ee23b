# Three control planes behind HAProxy. The API answers with any one of them down.
apiVersion: sheerleg/v1
kind: Cluster
name: ha
provider: ssh
ssh: {user: rocky}
nodes:
  - {name: cp, role: control-plane, os: rocky-9, hosts: ["cp-[1:3].example.com"]}
  - {name: worker, role: worker, os: rocky-9, hosts: ["worker-[1:2].example.com"]}
  # Leave this pool out if you have a load balancer, and name that in kubernetes.endpoint.
  - {name: lb, role: infra, os: rocky-9, hosts: [lb.example.com]}
  # Leave this pool out to have etcd run on the control planes.
  - {name: etcd, role: etcd, os: rocky-9, hosts: ["etcd-[1:3].example.com"]}
kubernetes: {version: v1.34.3}
