//! A connection to one cluster's API server.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use k8s_openapi::api::core::v1::{Node, NodeCondition};
use kube::ResourceExt;
use kube::api::{GetParams, ListParams};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;

use super::errors::api_failure;
use super::kubeconfig::{Credentials, unusable};
use super::poll;
use crate::failure::{Failure, Result};
use crate::spec::Mirrors;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// What one look at `/readyz` may take, however short the caller's patience.
const SHORTEST_LOOK: Duration = Duration::from_secs(2);

/// Where downloads come from, and where they are kept.
#[derive(Debug, Clone)]
pub struct Context {
    pub mirrors: Mirrors,
    pub cache: PathBuf,
}

#[derive(Clone)]
pub struct Api {
    pub(super) client: kube::Client,
    pub(super) context: Context,
    server: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub name: String,
    pub ready: bool,
    pub kubelet_version: String,
    pub runtime_version: String,
    pub address: Option<String>,
}

impl Api {
    /// Makes no request. The connection is direct, like SSH's, whatever `HTTPS_PROXY` says.
    pub async fn connect(kubeconfig: &str, context: Context) -> Result<Self> {
        crate::https::choose_tls_provider();
        let Credentials { server, server_name, authority, certificate, key } = Credentials::parse(kubeconfig)?;
        let mut config = kube::Config::new(server.parse().map_err(|_| unusable("its server is not a URL"))?);
        config.root_cert = Some(certificates(&authority).ok_or_else(|| unusable("its CA is not a certificate"))?);
        config.tls_server_name = server_name;
        config.auth_info.client_certificate_data = Some(certificate);
        config.auth_info.client_key_data = Some(key.into());
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.read_timeout = Some(READ_TIMEOUT);
        // Callers retry, against deadlines of their own.
        config.default_retry = false;
        // The client's message can quote a line of a damaged key.
        let client = config.try_into().map_err(|_| unusable("its certificates or its key are damaged"))?;
        Ok(Self { client, context, server })
    }

    /// Waits until the API server says that it is ready.
    pub async fn answers(&self, within: Duration) -> Result<()> {
        let doing = format!("reach the Kubernetes API at {}", self.server);
        let look = async || {
            let request = kube::core::Request::new("").get("readyz", &GetParams::default());
            let answer = self.client.request_text(request.map_err(kube::Error::BuildRequest)?);
            let answer = tokio::time::timeout(within.clamp(SHORTEST_LOOK, CONNECT_TIMEOUT), answer).await;
            answer.map_err(|_| kube::Error::Service("no answer in time".into()))?
        };
        poll::until(within, async || match look().await {
            Ok(_) => Ok(()),
            // Until its own roles exist, a new server forbids even this.
            Err(kube::Error::Api(status)) if status.code != 401 => Err(self.not_ready(&status.message)),
            Err(error) => Err(api_failure(&doing, &error)),
        })
        .await
    }

    fn not_ready(&self, report: &str) -> Failure {
        let report = report.replace("\\n", "\n");
        let failing: Vec<_> = report.lines().filter(|line| !line.contains("[+]")).collect();
        Failure::new(format!("the Kubernetes API at {} is not ready", self.server))
            .output(&failing.join("\n"))
            .cause("its own health checks fail")
            .cure("read the logs of kube-apiserver and etcd in /var/log/pods on a control plane")
            .transient()
    }

    pub async fn nodes(&self) -> Result<Vec<NodeStatus>> {
        Ok(self.node_objects().await?.iter().map(NodeStatus::of).collect())
    }

    pub(super) async fn node_objects(&self) -> Result<Vec<Node>> {
        let list = kube::Api::<Node>::all(self.client.clone()).list(&ListParams::default()).await;
        Ok(list.map_err(|error| api_failure("list the cluster's nodes", &error))?.items)
    }
}

fn certificates(encoded: &str) -> Option<Vec<Vec<u8>>> {
    let pem = BASE64_STANDARD.decode(encoded).ok()?;
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(&pem).map(|der| Some(der.ok()?.to_vec())).collect();
    all.filter(|all| !all.is_empty())
}

pub(super) fn ready_condition(node: &Node) -> Option<&NodeCondition> {
    node.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == "Ready")
}

impl NodeStatus {
    fn of(node: &Node) -> Self {
        let status = node.status.as_ref();
        let info = status.and_then(|status| status.node_info.clone()).unwrap_or_default();
        let mut addresses = status.and_then(|status| status.addresses.as_ref()).into_iter().flatten();
        Self {
            name: node.name_any(),
            ready: ready_condition(node).is_some_and(|condition| condition.status == "True"),
            kubelet_version: info.kubelet_version,
            runtime_version: info.container_runtime_version,
            address: addresses.find(|address| address.type_ == "InternalIP").map(|found| found.address.clone()),
        }
    }
}
