//! The `provider.aws` section, and what a pool says of its instances.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::{Fields, Item, Reader};
use crate::catalog::Arch;
use crate::catalog::aws::{TAG_PREFIX, arch_of_type, is_id, is_region};
use crate::spec::fields::{AWS, CALLER};
use crate::spec::problem::quoted;
use crate::spec::syntax::{Checked, address, names, quantity};
use crate::spec::{Aws, Pool};

/// AWS allows 50 on a resource, and sheerleg's own take the rest.
const MOST_TAGS: usize = 40;
const LONGEST_TAG_KEY: usize = 128;
const LONGEST_TAG_VALUE: usize = 256;
const LONGEST_TTL: Duration = Duration::from_secs(3650 * 86_400);

pub fn settings(reader: &mut Reader, item: &Item) -> Aws {
    let fields = reader.fields(item, &AWS);
    let network =
        |text: &str| if text.eq_ignore_ascii_case(CALLER) { Ok(None) } else { address::network(text).map(Some) };
    let sources = reader.each(fields.get("allowFrom"), network);
    Aws {
        region: reader.field(&fields, "region", region),
        profile: reader.field(&fields, "profile", names::title),
        allow_caller: sources.is_empty() || sources.contains(&None),
        allow_from: sources.into_iter().flatten().collect(),
        ttl: reader.field(&fields, "ttl", ttl),
        subnet: reader.field(&fields, "subnet", subnet),
        key_name: reader.field(&fields, "keyName", names::title),
        tags: fields.get("tags").map(|item| tags(reader, item)).unwrap_or_default(),
    }
}

fn region(text: &str) -> Checked<String> {
    let refusal = || format!("{} is not a region; write one such as us-west-2, with no zone's letter", quoted(text));
    is_region(text).then(|| text.into()).ok_or_else(refusal)
}

fn subnet(text: &str) -> Checked<String> {
    let refusal = || format!("{} is not a subnet's id; write one such as subnet-0a1b2c3d", quoted(text));
    is_id("subnet", text).then(|| text.into()).ok_or_else(refusal)
}

fn ttl(text: &str) -> Checked<Duration> {
    let ttl = quantity::duration(text)?;
    (ttl <= LONGEST_TTL).then_some(ttl).ok_or_else(|| "this is more than ten years; shorten it, or remove it".into())
}

fn tags(reader: &mut Reader, item: &Item) -> BTreeMap<String, String> {
    let entries = reader.named(item).unwrap_or_default();
    if entries.len() > MOST_TAGS {
        reader.error(item, format!("there is room for {MOST_TAGS} tags beside sheerleg's own; remove some"));
    }
    let tag = |(key, item): &(Rc<str>, Item)| {
        reader.key(key, item, tag_key).zip(reader.value(item, |text| tag_text(text, LONGEST_TAG_VALUE)))
    };
    entries.iter().filter_map(tag).collect()
}

fn tag_key(text: &str) -> Checked<String> {
    match ["aws:", TAG_PREFIX].into_iter().find(|prefix| text.to_lowercase().starts_with(prefix)) {
        Some(prefix) => Err(format!("tags that begin with `{prefix}` are reserved; choose another key")),
        None => tag_text(&names::title(text)?, LONGEST_TAG_KEY),
    }
}

fn tag_text(text: &str, longest: usize) -> Checked<String> {
    let fits = text.chars().count() <= longest && !text.contains(char::is_control);
    let refusal = || format!("{} does not fit a tag; write up to {longest} characters, on one line", quoted(text));
    fits.then(|| text.into()).ok_or_else(refusal)
}

pub fn instances(reader: &mut Reader, fields: &Fields, pool: &mut Pool) {
    pool.image = reader.field(fields, "image", names::title);
    let instance_type = pool.instance_type.get_or_insert_with(|| {
        let usual = match (pool.arch.unwrap_or_default(), pool.gpu.is_some()) {
            (Arch::X86_64, false) => "m5.xlarge",
            (Arch::X86_64, true) => "g4dn.xlarge",
            (Arch::Aarch64, false) => "m7g.xlarge",
            (Arch::Aarch64, true) => "g5g.xlarge",
        };
        usual.into()
    });
    pool.arch = pool.arch.or_else(|| arch_of_type(instance_type));
}
