#!/bin/sh
# Stands in for the GPU Operator on a cluster of one node: it labels the node, and makes the
# DaemonSets of the driver and the validator. Kubernetes itself does the rest.
export KUBECONFIG=/etc/kubernetes/admin.conf

# daemon_set PART
daemon_set() {
    kubectl apply -f - <<END
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-$1
  namespace: gpu-operator
  ownerReferences: [{apiVersion: nvidia.com/v1, kind: ClusterPolicy, name: cluster-policy, uid: $uid, controller: true}]
spec:
  selector: {matchLabels: {app: nvidia-$1}}
  updateStrategy: {type: OnDelete}
  template:
    metadata: {labels: {app: nvidia-$1, app.kubernetes.io/component: nvidia-$1}}
    spec:
      nodeSelector: {nvidia.com/gpu.deploy.$1: "true"}
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "$image"}]
END
}

until uid=$(kubectl get clusterpolicy cluster-policy -o 'jsonpath={.metadata.uid}'); do sleep 2; done
image=$(kubectl get clusterpolicy cluster-policy -o 'jsonpath={.spec.driver.repository}/{.spec.driver.image}:{.spec.driver.version}')-rocky9
daemon_set driver
daemon_set operator-validator
kubectl label nodes --all nvidia.com/gpu.present=true
kubectl patch clusterpolicy cluster-policy --subresource status --type merge -p '{"status": {"state": "ready"}}'
while sleep 2; do
    kubectl label nodes -l nvidia.com/gpu.deploy.operands=false nvidia.com/gpu.deploy.driver- nvidia.com/gpu.deploy.operator-validator-
    kubectl label nodes -l '!nvidia.com/gpu.deploy.operands' nvidia.com/gpu.deploy.operator-validator=true
done
