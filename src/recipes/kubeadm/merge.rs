//! Lays the user's configuration over ours.

use serde_json::Value;

pub(super) const FEATURE_GATES: &str = "feature-gates";

/// Maps merge by key, and a null removes one. Lists add up, but for entries of ours whose `name` they have too.
pub(super) fn merge(ours: &mut Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (key, value) in theirs {
                match ours.get_mut(key) {
                    _ if value.is_null() => drop(ours.shift_remove(key)),
                    Some(own) if key == FEATURE_GATES => *own = both_gates(own, value),
                    Some(own) => merge(own, value),
                    None => drop(ours.insert(key.clone(), value.clone())),
                }
            }
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            let mut theirs = theirs.clone();
            ours.retain(|own| {
                let is_same =
                    |entry: &&mut Value| **entry == *own || (own["name"].is_string() && entry["name"] == own["name"]);
                let Some(entry) = theirs.iter_mut().find(is_same) else { return true };
                if own["name"] == FEATURE_GATES {
                    entry["value"] = both_gates(&own["value"], &entry["value"]);
                }
                false
            });
            ours.extend(theirs);
        }
        (ours, theirs) => *ours = theirs.clone(),
    }
}

/// Of a gate that is named twice, the later counts.
fn both_gates(ours: &Value, theirs: &Value) -> Value {
    match (ours, theirs) {
        (Value::String(ours), Value::String(theirs)) => format!("{ours},{theirs}").into(),
        _ => theirs.clone(),
    }
}
