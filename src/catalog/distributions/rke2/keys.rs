//! The keys of RKE2's `config.yaml`: the flags of `rke2 server` and `rke2 agent` in 1.36.

const OF_EVERY_NODE: &str = "\
    airgap-extra-registry alsologtostderr audit-policy-file bind-address cloud-controller-manager-extra-env \
    cloud-controller-manager-extra-mount cloud-controller-manager-image cloud-provider-config cloud-provider-name \
    config container-runtime-endpoint control-plane-probe-configuration control-plane-resource-limits \
    control-plane-resource-requests data-dir debug default-runtime disable-default-registry-endpoint enable-pprof \
    etcd-extra-env etcd-extra-mount etcd-image image-credential-provider-bin-dir image-credential-provider-config \
    kube-apiserver-extra-env kube-apiserver-extra-mount kube-apiserver-image kube-controller-manager-extra-env \
    kube-controller-manager-extra-mount kube-controller-manager-image kube-proxy-arg kube-proxy-extra-env \
    kube-proxy-extra-mount kube-proxy-image kube-scheduler-extra-env kube-scheduler-extra-mount kube-scheduler-image \
    kubelet-arg kubelet-path lb-server-port log node-external-dns node-external-ip node-internal-dns node-ip \
    node-label node-name node-name-from-cloud-provider-metadata node-taint nonroot-devices pause-image \
    pod-security-admission-config-file private-registry profile protect-kernel-defaults resolv-conf runtime-image \
    selinux server snapshotter system-default-registry token token-file v vmodule with-node-id";

const OF_SERVERS: &str = "\
    advertise-address agent-token agent-token-file cluster-cidr cluster-dns cluster-domain cluster-reset \
    cluster-reset-restore-path cni datastore-cafile datastore-certfile datastore-endpoint datastore-keyfile disable \
    disable-agent disable-apiserver disable-cloud-controller disable-controller-manager disable-etcd \
    disable-kube-proxy disable-scheduler egress-selector-mode embedded-registry enable-servicelb etcd-arg \
    etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type \
    etcd-s3-config-secret etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-insecure etcd-s3-proxy \
    etcd-s3-region etcd-s3-retention etcd-s3-secret-key etcd-s3-session-token etcd-s3-skip-ssl-verify \
    etcd-s3-timeout etcd-snapshot-compress etcd-snapshot-dir etcd-snapshot-name etcd-snapshot-reconcile-interval \
    etcd-snapshot-retention etcd-snapshot-schedule-cron helm-controller-arg helm-job-image ingress-controller \
    kube-apiserver-arg kube-cloud-controller-manager-arg kube-controller-manager-arg kube-scheduler-arg prime \
    secrets-encryption secrets-encryption-provider service-cidr service-node-port-range servicelb-namespace \
    supervisor-metrics tls-san tls-san-security write-kubeconfig write-kubeconfig-group write-kubeconfig-mode \
    write-kubeconfig-name";

pub fn all() -> impl Iterator<Item = &'static str> {
    OF_EVERY_NODE.split(' ').chain(OF_SERVERS.split(' '))
}

/// A key may end in `+`, which has RKE2 add to an earlier value.
pub fn flag_of(key: &str) -> &str {
    key.strip_suffix('+').unwrap_or(key)
}

pub fn is_for_servers_only(key: &str) -> bool {
    OF_SERVERS.split(' ').any(|known| known == flag_of(key))
}
