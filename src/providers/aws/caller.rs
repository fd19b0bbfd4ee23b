//! The address from which this machine reaches the internet.

use std::net::Ipv4Addr;
use std::time::Duration;

use super::api::http;
use crate::catalog::aws::ADDRESS_ECHO;
use crate::failure::{Failure, Result};
use crate::https::root_cause;
use crate::spec::Mirrors;

const PATIENCE: Duration = Duration::from_secs(5);

/// There is no fallback: a guess would either lock the user out, or let everyone in.
pub(super) async fn address(mirrors: &Mirrors) -> Result<Ipv4Addr> {
    let client = http::client(mirrors.read_ca()?.unwrap_or_default().as_bytes())?;
    let ask = async || {
        client.get(mirrors.rewrite(ADDRESS_ECHO)).timeout(PATIENCE).send().await?.error_for_status()?.text().await
    };
    let answer = match ask().await {
        Err(_) => ask().await,
        answer => answer,
    };
    let unknown = |cause: String| {
        Failure::usage("cannot tell this machine's public address, to open SSH to it")
            .cause(format!("{ADDRESS_ECHO}: {cause}"))
            .cure("set provider.aws.allowFrom to the networks that may reach the cluster")
    };
    let answer = answer.map_err(|error| unknown(root_cause(&error.without_url())))?;
    let address = answer.trim().parse().ok().filter(|address: &Ipv4Addr| !address.is_unspecified());
    address.ok_or_else(|| unknown("the answer is no IPv4 address".into()))
}
