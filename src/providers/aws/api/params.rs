//! A call's parameters, flattened as the Query protocols want them.

use super::call::{Call, Protocol};

#[derive(Debug, Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn of(name: &str, value: impl ToString) -> Self {
        Self::default().with(name, value)
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.push((name.into(), value.to_string()));
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// `NAME.1`, `NAME.2` and so on.
    pub fn list(self, name: &str, values: impl IntoIterator<Item: ToString>) -> Self {
        (1..).zip(values).fold(self, |params, (number, value)| params.with(&format!("{name}.{number}"), value))
    }

    /// `NAME.1.MEMBER`, `NAME.2.MEMBER` and so on.
    pub fn records(mut self, name: &str, records: impl IntoIterator<Item = Self>) -> Self {
        for (number, record) in (1..).zip(records) {
            self.0.extend(record.0.into_iter().map(|(member, value)| (format!("{name}.{number}.{member}"), value)));
        }
        self
    }

    /// EC2 lists what passes every filter, by any of its values.
    pub fn filters(filters: &[(&str, &[&str])]) -> Self {
        let filter = |(name, values): &(&str, &[&str])| Self::of("Name", name).list("Value", *values);
        Self::default().records("Filter", filters.iter().map(filter))
    }

    /// The request's headers and body.
    pub(super) fn encode(&self, call: Call) -> (Vec<(&'static str, String)>, String) {
        match call.service().protocol {
            Protocol::Query(version) => {
                let mut form = url::form_urlencoded::Serializer::new(String::new());
                form.append_pair("Action", call.name()).append_pair("Version", version).extend_pairs(&self.0);
                (vec![("content-type", "application/x-www-form-urlencoded; charset=utf-8".into())], form.finish())
            }
            Protocol::Json(prefix) => {
                let target = ("x-amz-target", format!("{prefix}.{}", call.name()));
                let body: serde_json::Value = self.0.iter().cloned().collect();
                (vec![("content-type", "application/x-amz-json-1.1".into()), target], body.to_string())
            }
        }
    }
}
