//! Credentials, region and endpoints, found as the AWS CLI finds them, and the signing of one request.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_types::service_config::ServiceConfigKey;
use tokio::sync::Mutex;
use url::Url;

use super::call::Service;
use super::{Call, Element, Params, Refusal, http};
use crate::catalog::aws::{endpoint, is_region};
use crate::failure::{Failure, Result};
use crate::https::root_cause;

/// Credentials are renewed this long before they expire.
const RENEWAL: Duration = Duration::from_secs(60);

pub(super) struct Session {
    pub region: String,
    config: SdkConfig,
    source: SharedCredentialsProvider,
    credentials: Mutex<Option<Credentials>>,
    http: reqwest::Client,
}

impl Session {
    pub async fn open(region: Option<&str>, profile: Option<&str>) -> Result<Self> {
        let authorities = http::ca_bundle()?;
        let (http, chain_client) = (http::client(&authorities)?, http::chain_client(&authorities)?);
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(chain_client.clone());
        if let Some(region) = region {
            loader = loader.region(Region::new(region.to_owned()));
        }
        if let Some(profile) = profile {
            loader = loader.profile_name(profile);
        }
        let config = loader.load().await;
        let region = config.region().map(ToString::to_string).ok_or_else(|| {
            Failure::usage("no AWS region is set").cure("set AWS_REGION, or provider.aws.region in the cluster's file")
        })?;
        if !is_region(&region) {
            return Err(Failure::usage(format!("`{}` is not an AWS region", region.escape_debug()))
                .cure("name one such as us-west-2"));
        }
        let source = match profile {
            // The chain would put keys in the environment before the profile that was asked for.
            Some(profile) => {
                let inner = ProviderConfig::without_region().with_http_client(chain_client);
                let builder = ProfileFileCredentialsProvider::builder().profile_name(profile);
                SharedCredentialsProvider::new(builder.configure(&inner.with_region(config.region().cloned())).build())
            }
            None => config.credentials_provider().ok_or_else(no_credentials)?,
        };
        Ok(Self { region, config, source, credentials: Mutex::default(), http })
    }

    pub async fn forget_credentials(&self) {
        *self.credentials.lock().await = None;
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut kept = self.credentials.lock().await;
        let is_good = |kept: &&Credentials| kept.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEWAL);
        if let Some(credentials) = kept.as_ref().filter(is_good) {
            return Ok(credentials.clone());
        }
        let found = self.source.provide_credentials().await.map_err(|error| explain(&error))?;
        Ok(kept.insert(found).clone())
    }

    fn url(&self, service: &Service) -> Result<Url> {
        let key = ServiceConfigKey::builder().service_id(service.id).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let own = self.config.service_config().zip(key.build().ok()).and_then(|(config, key)| config.load_config(key));
        let url = own.or_else(|| self.config.endpoint_url().map(Into::into));
        let url = url.unwrap_or_else(|| endpoint(service.prefix, &self.region, self.config.use_fips() == Some(true)));
        Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Failure::usage(format!("the endpoint that is set for {} is no URL", service.id))
                .cure("correct AWS_ENDPOINT_URL, or the profile's endpoint_url")
        })
    }

    /// One try.
    pub async fn send(&self, call: Call, params: &Params) -> Result<Element, Refusal> {
        let url = self.url(call.service())?;
        let (mut headers, body) = params.encode(call);
        headers.extend(self.signature(call, &url, &headers, &body).await?);
        let post = self.http.post(url.clone()).body(body);
        let request = headers.iter().fold(post, |request, (name, value)| request.header(*name, value));
        let lost = |error: reqwest::Error| {
            Refusal::unanswered(call, url.host_str().unwrap_or_default(), root_cause(&error), !error.is_connect())
        };
        let response = request.send().await.map_err(lost)?;
        let (status, body) = (response.status(), response.text().await.map_err(lost)?);
        let reply = status.is_success().then(|| Element::parse(&body)?.into_result(call.name())).flatten();
        reply.ok_or_else(|| Refusal::from_reply(call, status.as_u16(), &body))
    }

    /// The headers to add.
    async fn signature(
        &self,
        call: Call,
        url: &Url,
        headers: &[(&str, String)],
        body: &str,
    ) -> Result<Vec<(&'static str, String)>> {
        let unsigned = |error: &dyn Error| Failure::new("cannot sign a request to AWS").cause(error);
        let identity = self.credentials().await?.into();
        let signer = SigningParams::builder().identity(&identity).region(&self.region).name(call.service().prefix);
        let signer = signer.time(SystemTime::now()).settings(SigningSettings::default()).build();
        let headers = headers.iter().map(|(name, value)| (*name, value.as_str()));
        let request = SignableRequest::new("POST", url.as_str(), headers, SignableBody::Bytes(body.as_bytes()));
        let signer = signer.map_err(|error| unsigned(&error))?.into();
        let signed = request.and_then(|request| sign(request, &signer)).map_err(|error| unsigned(&error))?;
        let (added, _query) = signed.into_parts().0.into_parts();
        Ok(added.iter().map(|header| (header.name(), header.value().to_owned())).collect())
    }
}

fn no_credentials() -> Failure {
    Failure::new("there are no AWS credentials")
        .cure("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile; with SSO, run `aws sso login`")
}

fn explain(error: &CredentialsError) -> Failure {
    let causes = std::iter::successors(error.source(), |&error| error.source());
    let causes: Vec<String> = causes.map(ToString::to_string).collect();
    no_credentials().cause(if causes.is_empty() { error.to_string() } else { causes.join(": ") })
}
