//! The `provider.aws` section, and what a pool says of its instances.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Fields, Item, Reader};
use crate::catalog::Arch;
use crate::spec::fields::AWS;
use crate::spec::syntax::{address, names, quantity};
use crate::spec::{Aws, Pool};

pub fn settings(reader: &mut Reader, item: &Item) -> Aws {
    let fields = reader.fields(item, &AWS);
    Aws {
        region: reader.field(&fields, "region", names::identifier),
        profile: reader.field(&fields, "profile", names::title),
        allow_from: reader.each(fields.get("allowFrom"), address::network),
        ttl: reader.field(&fields, "ttl", quantity::duration),
        subnet: reader.field(&fields, "subnet", names::identifier),
        key_name: reader.field(&fields, "keyName", names::title),
        tags: tags(reader, &fields),
    }
}

fn tags(reader: &mut Reader, fields: &Fields) -> BTreeMap<String, String> {
    let entries = fields.get("tags").and_then(|item| reader.named(item)).unwrap_or_default();
    let tag = |(key, item): &(Rc<str>, Item)| reader.key(key, item, names::title).zip(reader.value(item, names::title));
    entries.iter().filter_map(tag).collect()
}

pub fn instances(reader: &mut Reader, fields: &Fields, pool: &mut Pool) {
    pool.image = reader.field(fields, "image", names::title);
    pool.instance_type.get_or_insert_with(|| {
        let usual = match (pool.arch.unwrap_or_default(), pool.gpu.is_some()) {
            (Arch::X86_64, false) => "m5.xlarge",
            (Arch::X86_64, true) => "g4dn.xlarge",
            (Arch::Aarch64, false) => "m7g.xlarge",
            (Arch::Aarch64, true) => "g5g.xlarge",
        };
        usual.into()
    });
}
