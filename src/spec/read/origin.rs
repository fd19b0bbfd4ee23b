//! Git sources and checked downloads.

use super::{Fields, Item, Reader};
use crate::spec::choice::either;
use crate::spec::fields::GIT;
use crate::spec::syntax::{address, names};
use crate::spec::{CheckedUrl, GitSource, Revision};

impl CheckedUrl {
    /// In place of a checksum, so that a file can be planned before it has one. No download ever matches it.
    pub const UNKNOWN: &str = "unknown";
}

/// The `git` of a section.
pub fn git(reader: &mut Reader, parent: &Fields) -> Option<GitSource> {
    let item = parent.section("git")?;
    let fields = reader.fields(item, &GIT);
    let repo = reader.field(&fields, "repo", address::http_url);
    let key = exactly_one(reader, item, &fields, &["ref", "branch"])?;
    let name = reader.field(&fields, key, names::git_ref)?;
    Some(GitSource { repo, revision: if key == "ref" { Revision::Fixed(name) } else { Revision::Branch(name) } })
}

pub fn checked_url(reader: &mut Reader, fields: &Fields) -> Option<CheckedUrl> {
    let url = reader.field(fields, "url", address::http_url);
    let sha256 = match fields.get("sha256") {
        Some(item) if item.value.text() == Some(CheckedUrl::UNKNOWN) => {
            let cure = "give what `sha256sum` prints for it, as `sha256`, or in Holodeck's file as `checksum`";
            reader.warn(item, format!("this download has no checksum, so `up` will not use it; {cure}"));
            Some(CheckedUrl::UNKNOWN.into())
        }
        _ => reader.field(fields, "sha256", names::sha256),
    };
    Some(CheckedUrl { url: url?, sha256: sha256? })
}

/// The first of `keys` that is set. Each further one is an error.
pub fn at_most_one(reader: &mut Reader, fields: &Fields, keys: &[&'static str]) -> Option<&'static str> {
    let mut set = keys.iter().filter_map(|key| Some((*key, fields.get(key)?)));
    let (first, _) = set.next()?;
    for (key, item) in set {
        reader.error(item, format!("`{key}` cannot go with `{first}`; keep one of them"));
    }
    Some(first)
}

pub fn exactly_one(
    reader: &mut Reader,
    section: &Item,
    fields: &Fields,
    keys: &[&'static str],
) -> Option<&'static str> {
    if !keys.iter().any(|key| fields.mentions(key)) {
        reader.error(section, format!("this does not say what to use; add {}", either(keys)));
    }
    at_most_one(reader, fields, keys)
}
