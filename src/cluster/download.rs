//! Downloads on the user's machine: through the mirrors, verified, and cached by checksum.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use super::Context;
use super::errors::is_about_certificates;
use crate::catalog::addons::Artifact;
use crate::catalog::sha256;
use crate::failure::{Failure, Result};
use crate::https::{self, root_cause};
use crate::spec::Mirrors;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const TOTAL_TIMEOUT: Duration = Duration::from_secs(600);
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// Several times Helm's archive, the largest download.
const LARGEST_DOWNLOAD: usize = 128 << 20;

pub struct Downloaded {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

pub async fn fetch(artifact: &Artifact, context: &Context) -> Result<Downloaded> {
    let path = context.cache.join("sha256").join(&artifact.sha256);
    if let Some(bytes) = std::fs::read(&path).ok().filter(|bytes| sha256(bytes) == artifact.sha256) {
        return Ok(Downloaded { path, bytes });
    }
    let url = context.mirrors.rewrite(&artifact.url);
    let bytes = unverified(&artifact.url, context).await?;
    let found = sha256(&bytes);
    if found != artifact.sha256 {
        return Err(Failure::new(format!("{} is not the file that was expected", without_credentials(&url)))
            .cause(format!("its SHA-256 is {found}, not {}", artifact.sha256))
            .cure(format!("make the mirror or proxy serve an exact copy of {}", artifact.url)));
    }
    store(&path, &bytes, 0o644)?;
    Ok(Downloaded { path, bytes })
}

/// Only for what has no checksum because it changes: a repository's index. It is not cached.
pub async fn unverified(url: &str, context: &Context) -> Result<Vec<u8>> {
    let url = context.mirrors.rewrite(url);
    let client = client(&context.mirrors)?;
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_times(3);
    (|| get(&client, &url)).retry(backoff).when(Failure::is_transient).await
}

/// A mirror's URL may hold a password or a token.
pub fn without_credentials(url: &str) -> String {
    match url::Url::parse(url) {
        Ok(mut parsed) if parsed.password().is_some() || !parsed.username().is_empty() => {
            let _ = (parsed.set_password(None), parsed.set_username("***"));
            parsed.into()
        }
        _ => url.to_owned(),
    }
}

/// Writes the whole file or none of it, so that two runs can share a cache.
pub fn store(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let directory = path.parent().unwrap_or(path);
        std::fs::create_dir_all(directory)?;
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(directory)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.into_temp_path().persist(path).map_err(|error| error.error)
    };
    write().map_err(|error| Failure::io("write", path, &error))
}

fn client(mirrors: &Mirrors) -> Result<reqwest::Client> {
    https::client(mirrors.read_ca()?.unwrap_or_default().as_bytes(), |builder| {
        builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(STALL_TIMEOUT).timeout(TOTAL_TIMEOUT)
    })
}

async fn get(client: &reqwest::Client, url: &str) -> Result<Vec<u8>> {
    let failed = |error| transfer_failure(url, error);
    let mut response = client.get(url).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_DOWNLOAD {
            return Err(cannot_download(url).cause("it is far larger than the pinned file").cure(CHECK_MIRROR));
        }
    }
    Ok(bytes)
}

const CHECK_MIRROR: &str = "check that the server has this file, or point mirrors.urls at one that does";

fn cannot_download(url: &str) -> Failure {
    Failure::new(format!("cannot download {}", without_credentials(url)))
}

fn transfer_failure(url: &str, error: reqwest::Error) -> Failure {
    if let Some(status) = error.status() {
        let failure = cannot_download(url).cause(format!("the server answered {status}")).cure(CHECK_MIRROR);
        return if matches!(status.as_u16(), 408 | 429 | 500..) { failure.transient() } else { failure };
    }
    let cause = root_cause(&error.without_url());
    let failure = cannot_download(url).cause(&cause);
    if is_about_certificates(&cause) {
        failure.cure("set mirrors.ca to the CA that signed the server's certificate")
    } else {
        failure.cure("check this machine's network and HTTPS_PROXY, or point mirrors.urls at a mirror").transient()
    }
}
