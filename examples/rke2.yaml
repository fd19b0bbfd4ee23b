# RKE2 with three servers behind your load balancer, hardened to the CIS profile. See docs/rke2.md.
apiVersion: sheerleg/v1
kind: Cluster
name: rke2
provider: ssh
nodes:
  - {name: server, os: rocky-9, hosts: ["server-[1:3].example.com"]}
  - {name: agent, os: ubuntu-24.04, hosts: ["agent-[1:2].example.com"]}
kubernetes:
  distribution: rke2
  version: v1.34.3+rke2r1
  endpoint: rke2.example.com # passes 6443 and 9345 on to the servers
  rke2:
    cis: true
    config:
      kubelet-arg: [max-pods=200]
    server:
      disable: [rke2-ingress-nginx]
      etcd-snapshot-retention: 10
