//! One field of a [`Merged`] message, read from its occurrences on demand.

use std::ops::Range;

use super::merged::{Checked, Merged};
use super::settle::canonical_key;
use crate::Kind;
use crate::schema::tables::{FieldDef, MessageDef};
use crate::wire::{self, RawField, Span, WireType};

/// A singular field's value, or one element.
pub(crate) enum Item<'a> {
    /// A number, bool or enum as the wire holds it.
    Number(u64),
    /// A string or bytes.
    Bytes(&'a [u8]),
    Message(Merged<'a>),
}

impl<'a> Item<'a> {
    /// A number's bits, or zero.
    pub fn bits(self) -> u64 {
        if let Self::Number(bits) = self { bits } else { 0 }
    }

    /// The bytes of a string or of bytes, or none.
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

/// The fields in some stretches, as the wire has them.
#[derive(Clone)]
pub(super) struct RawOccurrences<'a> {
    record: Checked<'a>,
    owner: &'a MessageDef,
    stretches: Range<usize>,
    /// What is left of the stretch that is being read.
    rest: Span,
}

impl<'a> RawOccurrences<'a> {
    pub fn new(record: Checked<'a>, owner: &'a MessageDef, stretches: Range<usize>) -> Self {
        Self { record, owner, stretches, rest: Span::default() }
    }
}

impl Iterator for RawOccurrences<'_> {
    type Item = RawField;

    #[inline]
    fn next(&mut self) -> Option<RawField> {
        if self.rest.is_empty() {
            let stretch = self.record.space.borrow().stretches[self.stretches.next()?];
            self.rest = Span::new(stretch.start as usize, stretch.end as usize);
        }
        let raw = wire::read_field(self.record.wire, self.rest.start(), self.rest.end(), wire::DEEPEST).ok()?;
        self.rest = Span::new(raw.whole.end(), self.rest.end());
        Some(self.record.unwrapped(self.owner, raw))
    }
}

/// A field with what the record holds for it.
pub(crate) struct Occurrences<'a> {
    pub def: &'a FieldDef,
    pub(super) raw: RawOccurrences<'a>,
}

/// A map's entry: its key as a number that sorts or as a span, and where its tag is.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Entry {
    key: u64,
    at: u32,
}

impl<'a> Occurrences<'a> {
    /// The type of a message field, or of a map's entries.
    pub fn message_def(&self) -> &'a MessageDef {
        &self.raw.record.tables.messages[self.def.type_id as usize]
    }

    /// A singular scalar's last occurrence, which is alone in its stretch.
    fn last(&self) -> Option<RawField> {
        let last = self.raw.stretches.clone().next_back()?;
        RawOccurrences { stretches: last..last + 1, ..self.raw }.next()
    }

    /// As in Google's runtimes, an empty list and a zero without presence are not set.
    pub fn is_set(&self) -> bool {
        match self.def.kind {
            kind if self.def.is_repeated && kind.is_packable() => self.elements().next().is_some(),
            _ if self.def.is_repeated || self.def.has_presence => !self.raw.stretches.is_empty(),
            Kind::String | Kind::Bytes => self.last().is_some_and(|raw| !raw.body.is_empty()),
            kind => self.last().is_some_and(|raw| canonical_key(kind, raw.bits) != 0),
        }
    }

    /// A singular field's value, zero or empty if it is absent.
    pub fn value(&self) -> Item<'a> {
        let record = self.raw.record;
        match self.def.kind {
            Kind::Message | Kind::Group => {
                Item::Message(record.open(self.message_def(), self.raw.clone().map(|raw| raw.body)))
            }
            Kind::String | Kind::Bytes => Item::Bytes(self.last().map_or(&[], |raw| &record.wire[raw.body.range()])),
            _ => Item::Number(self.last().map_or(0, |raw| raw.bits)),
        }
    }

    /// A list's elements, in wire order.
    pub fn elements(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let (field, record, mut occurrences) = (self.def, self.raw.record, self.raw.clone());
        let mut run = Span::default();
        std::iter::from_fn(move || {
            loop {
                match record.unpack(field.kind.wire_type(), &mut run) {
                    Some(bits) if record.lists(field, bits) => return Some(Item::Number(bits)),
                    Some(_) => {}
                    // An unpacked number is a run of one.
                    None if field.kind.is_packable() => run = occurrences.next()?.body,
                    None if field.kind.is_message() => {
                        let def = &record.tables.messages[field.type_id as usize];
                        return Some(Item::Message(record.open(def, [occurrences.next()?.body])));
                    }
                    None => return Some(Item::Bytes(&record.wire[occurrences.next()?.body.range()])),
                }
            }
        })
    }

    /// A map's entries, in the order of their keys or of the wire. Of those with one key, the last is kept.
    pub fn entries(&self, by_key: bool) -> impl Iterator<Item = Merged<'a>> + use<'a> {
        let (record, def) = (self.raw.record, self.message_def());
        let key = &def.fields[0];
        let is_text = key.kind.wire_type() == WireType::Length;
        let entry = |raw: RawField| {
            let word = record.last_of(key, raw.body).map_or(0, |key| if is_text { key.body.0 } else { key.bits });
            Entry { key: if is_text { word } else { sortable(key.kind, word) }, at: raw.whole.start() as u32 }
        };
        let text = |key: u64| &record.wire[Span(key).range()];
        let compare = |a: u64, b: u64| if is_text { text(a).cmp(text(b)) } else { a.cmp(&b) };
        let mut entries: Vec<_> = self.raw.clone().map(entry).collect();
        entries.sort_unstable_by(|a, b| compare(a.key, b.key).then(b.at.cmp(&a.at)));
        entries.dedup_by(|a, b| compare(a.key, b.key).is_eq());
        if !by_key {
            entries.sort_unstable_by_key(|entry| entry.at);
        }
        entries.into_iter().map(move |entry| {
            let raw = record.raw_fields(Span::new(entry.at as usize, record.wire.len())).next();
            record.open(def, raw.map(|raw| raw.body))
        })
    }
}

/// A key's bits, changed so that their order is that of the keys.
fn sortable(kind: Kind, bits: u64) -> u64 {
    let signed = match kind {
        Kind::Int32 | Kind::Sfixed32 => (bits as i32).into(),
        Kind::Int64 | Kind::Sfixed64 => bits as i64,
        Kind::Sint32 => wire::unzigzag32(bits).into(),
        Kind::Sint64 => wire::unzigzag64(bits),
        _ => return canonical_key(kind, bits),
    };
    signed as u64 ^ 1 << 63
}
