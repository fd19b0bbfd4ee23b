//! The `hooks` list.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::{Fields, Item, Reader, access, origin};
use crate::spec::fields::{HOOK, HOOK_TIMEOUT};
use crate::spec::syntax::{Checked, names, quantity};
use crate::spec::{Hook, HookPoint, HookScript, Pool, Secret};

pub const LONGEST_HOOK: Duration = Duration::from_secs(3600);

pub fn read(reader: &mut Reader, file: &Fields, pools: &[Arc<Pool>]) -> Vec<Hook> {
    let mut taken = HashSet::new();
    let pools: HashSet<&str> = pools.iter().map(|pool| pool.name.as_str()).collect();
    reader.list(file.get("hooks")).iter().filter_map(|item| hook(reader, item, &mut taken, &pools)).collect()
}

fn hook(reader: &mut Reader, item: &Item, taken: &mut HashSet<String>, known_pools: &HashSet<&str>) -> Option<Hook> {
    let fields = reader.fields(item, &HOOK);
    let name = reader.field(&fields, "name", |text| match taken.insert(names::dns_label(text)?) {
        true => Ok(text.to_owned()),
        false => Err(format!("another hook is named `{text}`; give each its own name")),
    });
    let when = reader.parsed(&fields, "when").unwrap_or(HookPoint::PostInstall);
    let script = script(reader, item, &fields);
    let pool = |text: &str| match known_pools.contains(names::dns_label(text)?.as_str()) {
        true => Ok(text.to_owned()),
        false => Err(format!("there is no pool named `{text}`; name one from `nodes`")),
    };
    let pools = reader.list(fields.get("pools")).iter().filter_map(|item| reader.value(item, pool)).collect();
    let env = environment(reader, &fields);
    let run_as = reader.parsed(&fields, "runAs").unwrap_or_default();
    let timeout = reader.field_or(&fields, "timeout", HOOK_TIMEOUT, timeout);
    let continue_on_error = reader.field(&fields, "continueOnError", quantity::flag).unwrap_or(false);
    let unless = fields.get("unless").and_then(|item| reader.text(item)).map(String::from);
    Some(Hook { name: name?, when, script: script?, pools, env, run_as, timeout: timeout?, continue_on_error, unless })
}

fn script(reader: &mut Reader, item: &Item, fields: &Fields) -> Option<HookScript> {
    let key = origin::exactly_one(reader, item, fields, &["run", "file", "url"])?;
    match (key, fields.get("sha256")) {
        ("url", None) if !fields.mentions("sha256") => {
            reader.error(item, "a script from a URL runs as root, so it must be checked; add its `sha256`");
        }
        ("run", Some(checksum)) => reader.error(checksum, "only a `url` or a `file` has a checksum; remove it"),
        _ => {}
    }
    match key {
        "run" => Some(HookScript::Inline(reader.text(fields.get(key)?)?.into())),
        "file" => {
            let sha256 = reader.field(fields, "sha256", names::sha256);
            Some(HookScript::File { path: reader.path(fields, key)?, sha256 })
        }
        _ => origin::checked_url(reader, fields).map(HookScript::Url),
    }
}

fn environment(reader: &mut Reader, fields: &Fields) -> BTreeMap<String, Secret> {
    let entries = fields.get("env").and_then(|item| reader.named(item)).unwrap_or_default();
    let mut variable = |(name, item): &(std::rc::Rc<str>, Item)| {
        let (name, value) = (reader.key(name, item, names::variable), access::secret_value(reader, item));
        name.zip(value)
    };
    entries.iter().filter_map(&mut variable).collect()
}

/// A bare number is seconds.
fn timeout(text: &str) -> Checked<Duration> {
    let limit = if text.bytes().all(|byte| byte.is_ascii_digit()) { format!("{text}s") } else { text.into() };
    match quantity::duration(&limit)? {
        long if long > LONGEST_HOOK => {
            Err("a hook may take an hour at most; split it, or start it in the background".into())
        }
        limit => Ok(limit),
    }
}
