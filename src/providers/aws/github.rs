//! Whether a run of GitHub Actions has ended.

use super::api::http;
use crate::failure::{Failure, Result};
use crate::https::root_cause;

const API: &str = "https://api.github.com";

/// Absent without a token.
pub(super) async fn has_ended(repository: &str, run: &str) -> Result<Option<bool>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let Some(token) = variable("GITHUB_TOKEN") else { return Ok(None) };
    let unknown = |cause: String| {
        Failure::new(format!("cannot tell whether run {run} of {repository} has ended"))
            .cause(cause)
            .cure("check GITHUB_TOKEN, or add --force")
    };
    // They come from tags, and the token must go to no other path.
    let is_name = |name: &str| {
        name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) && !name.trim_matches('.').is_empty()
    };
    if !repository.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
        || run.parse::<u64>().is_err()
    {
        return Err(unknown("the VPC's tags name no run".into()));
    }
    let api = variable("GITHUB_API_URL").unwrap_or_else(|| API.into());
    let request = http::client(&[])?.get(format!("{api}/repos/{repository}/actions/runs/{run}")).bearer_auth(token);
    let failed = |error: reqwest::Error| unknown(root_cause(&error.without_url()));
    let response = request.send().await.map_err(failed)?;
    if response.status() == reqwest::StatusCode::NOT_FOUND {
        return Ok(Some(true));
    }
    let body = response.error_for_status().map_err(failed)?.text().await.map_err(failed)?;
    let run: serde_json::Value = serde_json::from_str(&body).map_err(|error| unknown(error.to_string()))?;
    Ok(Some(run["status"] == "completed"))
}
