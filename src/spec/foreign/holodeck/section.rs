//! Reads maps as Holodeck does: keys in any letter case, and an empty value as none.
//!
//! A field is taken out of its section by what honours it, and `close` warns of each one that is left.

use crate::spec::choice;
use crate::spec::foreign::tree::{self, Map};
use crate::spec::problem::{Position, quoted};
use crate::spec::read::{Item, Reader};
use crate::spec::syntax::{Checked, quantity};
use crate::spec::yaml::{Content, Value};

/// Keys that Holodeck once had or that its own examples hold, each with where it belongs.
const STRAYS: [(&str, &str); 5] = [
    ("nvDriver", "nvidiaDriver"),
    ("nvContainerToolkit", "nvidiaContainerToolkit"),
    ("kubernetesVersion", "version"),
    ("ingresIpRanges", "ingressIpRanges"),
    ("os", "instance.os"),
];

pub struct Section {
    /// Its parent, if the file leaves it out.
    pub item: Item,
    pub is_written: bool,
    left: Vec<(&'static str, Item)>,
}

impl Section {
    pub fn take(&mut self, key: &str) -> Option<Item> {
        let index = self.left.iter().position(|(known, _)| *known == key)?;
        Some(self.left.remove(index).1)
    }

    pub fn peek(&self, key: &str) -> Option<&Item> {
        self.left.iter().find(|(known, _)| *known == key).map(|(_, item)| item)
    }

    pub fn at(&self) -> Position {
        self.item.key_at
    }

    /// The native map that stands in its place.
    pub fn map(&self) -> Map {
        Map::at(self.at())
    }
}

/// A value that was read, and where it stands.
pub type Found<T> = Option<(T, Item)>;

pub struct Translator<'a, 'r> {
    pub reader: &'a mut Reader<'r>,
    pub pins: Vec<Position>,
    pub paths: Vec<String>,
}

impl Translator<'_, '_> {
    pub fn open(&mut self, item: Item, keys: &[&'static str]) -> Section {
        let mut section = Section { item, is_written: true, left: Vec::new() };
        for (key, child) in self.reader.named(&section.item).unwrap_or_default() {
            let Some(known) = keys.iter().find(|known| known.eq_ignore_ascii_case(&key)) else {
                self.unknown(&key, &child, keys);
                continue;
            };
            if !is_empty(&child.value) {
                let earlier = section.take(known);
                self.unused(earlier, &format!("line {} has the same key in another letter case", child.key_at.line));
                section.left.push((known, child));
            }
        }
        section
    }

    fn unknown(&mut self, key: &str, item: &Item, keys: &[&'static str]) {
        if self.reader.warnings.is_past_the_last(item.key_at) {
            return;
        }
        let stray = STRAYS.iter().find(|(stray, _)| stray.eq_ignore_ascii_case(key)).map(|(_, meant)| *meant);
        let meant = stray.or_else(|| choice::nearest(key, keys.iter().copied()));
        let cure = meant.map_or("remove it, or make it a comment".into(), |meant| format!("did you mean `{meant}`?"));
        let complaint = format!("Holodeck has no key {} here, so it is ignored; {cure}", quoted(key));
        self.reader.warnings.add(item.key_at, &item.path, complaint);
    }

    pub fn inner(&mut self, parent: &mut Section, key: &str, keys: &[&'static str]) -> Section {
        match parent.take(key) {
            Some(item) => self.open(item, keys),
            None => Section { item: parent.item.clone(), is_written: false, left: Vec::new() },
        }
    }

    /// `reason` completes "this is not used, since".
    pub fn unused(&mut self, item: Option<Item>, reason: &str) {
        if let Some(item) = item {
            self.reader.warnings.add(item.key_at, &item.path, format!("this is not used, since {reason}; remove it"));
        }
    }

    pub fn close(&mut self, section: Section, reason: &str) {
        section.left.into_iter().for_each(|(_, item)| self.unused(Some(item), reason));
    }

    pub fn require(&mut self, section: &mut Section, key: &str, cure: &str) -> Option<Item> {
        let item = section.take(key);
        // A section that is no map has had its error.
        if item.is_none() && section.item.value.entries().is_some() {
            self.reader.error(&section.item, format!("`{key}` is missing; {cure}"));
        }
        item
    }

    pub fn read<T>(&mut self, item: Option<Item>, parse: impl FnOnce(&str) -> Checked<T>) -> Found<T> {
        let item = item?;
        Some((self.reader.value(&item, parse)?, item))
    }

    pub fn word(&mut self, item: Option<Item>) -> Found<String> {
        self.read(item, |text| Ok(text.to_owned()))
    }

    pub fn flag(&mut self, section: &mut Section, key: &str) -> Found<bool> {
        // YAML 1.1 has these too.
        self.read(section.take(key), |text| match text {
            "y" | "Y" => Ok(true),
            "n" | "N" => Ok(false),
            _ => quantity::flag(text),
        })
    }

    /// The flag, where the file gives it this value.
    pub fn said(&mut self, section: &mut Section, key: &str, value: bool) -> Option<Item> {
        self.flag(section, key).filter(|(found, _)| *found == value).map(|(_, item)| item)
    }

    pub fn is_on(&mut self, section: &mut Section, key: &str) -> bool {
        self.said(section, key, true).is_some()
    }

    pub fn choice(&mut self, item: Option<Item>, names: &[&'static str]) -> Found<&'static str> {
        let named = |text: &str| names.iter().copied().find(|name| choice::same(text, name));
        self.read(item, |text| named(text).ok_or_else(|| choice::refusal(text, names)))
    }

    /// A path on this machine that will be read.
    pub fn path(&mut self, item: Option<Item>) -> Option<Item> {
        self.paths.extend(item.as_ref().and_then(|item| item.value.text()).map(String::from));
        item
    }

    pub fn pin(&mut self, item: &Item, version: impl ToString) -> Value {
        self.pins.push(item.value.at);
        tree::text(item.value.at, version)
    }

    /// The newer spelling of a field, else the older.
    pub fn either(&mut self, newer: Option<Item>, older: Option<Item>) -> Option<Item> {
        let Some(newer) = newer else { return older };
        self.unused(older, &format!("`{}` takes its place", newer.path));
        Some(newer)
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.text() == Some("") || matches!(&value.content, Content::List(items) if items.is_empty())
}
