//! Reads `kubernetes.configFile`.

use serde_json::Value;

use super::Kubernetes;
use crate::failure::Result;

pub(super) fn read(_kubernetes: &Kubernetes) -> Result<Vec<Value>> {
    Ok(Vec::new())
}
