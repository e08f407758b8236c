//! A checked record's messages, merged one at a time as they are visited.
//!
//! The parser's tree takes tens of bytes for each value, and a value can be one byte. This takes 12
//! bytes for each stretch of one field's occurrences, and only in the messages that are open.

use std::cell::RefCell;
use std::ops::Range;

use super::occurrences::{Item, Occurrences, RawOccurrences};
use super::routes::Op;
use super::{UnknownField, WireValue};
use crate::schema::tables::{FieldDef, MessageDef, Tables};
use crate::wire::{self, RawField, RawFields, Span, WireType};

/// The rank under which unknown fields are kept, after all others.
const UNKNOWN: u32 = u32::MAX;

/// Occurrences of one field with nothing between them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    rank: u32,
    pub start: u32,
    pub end: u32,
}

/// Scratch space that can serve many records.
#[derive(Debug, Default)]
pub(crate) struct MergeSpace {
    /// A stack: the stretches of each open message, outermost first.
    pub(super) stretches: Vec<Stretch>,
    /// For each oneof of one message, its last member's rank and where that member took over.
    cases: Vec<(u32, u32)>,
}

/// The bytes of a record. Only spans that passed [`check_message`](super::check_message) may be opened.
#[derive(Clone, Copy)]
pub(crate) struct Checked<'a> {
    pub tables: &'a Tables,
    pub wire: &'a [u8],
    pub space: &'a RefCell<MergeSpace>,
}

/// One message. Messages must be dropped in the reverse of the order in which they were opened.
pub(crate) struct Merged<'a> {
    pub record: Checked<'a>,
    pub def: &'a MessageDef,
    /// Sorted by rank, then by position.
    stretches: Range<usize>,
}

impl<'a> Checked<'a> {
    /// The message whose bytes are `pieces`, one after another.
    pub fn open(self, def: &'a MessageDef, pieces: impl IntoIterator<Item = Span>) -> Merged<'a> {
        let base = self.space.borrow().stretches.len();
        for piece in pieces {
            self.scan(def, piece, base);
        }
        let space = &mut *self.space.borrow_mut();
        if !def.oneofs.is_empty() {
            space.drop_replaced_members(def, base);
        }
        if !space.stretches[base..].is_sorted_by_key(|stretch| stretch.rank) {
            space.stretches[base..].sort_unstable_by_key(|stretch| (stretch.rank, stretch.start));
        }
        Merged { record: self, def, stretches: base..space.stretches.len() }
    }

    fn scan(self, def: &MessageDef, piece: Span, base: usize) {
        let (routes, stretches) = (def.routes(), &mut self.space.borrow_mut().stretches);
        for whole in self.raw_fields(piece) {
            let (start, end) = (whole.whole.start() as u32, whole.whole.end() as u32);
            let mut add = |rank, replaces: bool| match stretches[base..].last_mut() {
                Some(last) if last.rank == rank && replaces => *last = Stretch { rank, start, end },
                Some(last) if last.rank == rank && last.end == start => last.end = end,
                _ => stretches.push(Stretch { rank, start, end }),
            };
            let raw = self.unwrapped(def, whole);
            let route = routes.get(raw.tag);
            let Some(field) = def.fields.get(route.rank()) else {
                if !def.is_map_entry {
                    add(UNKNOWN, false);
                }
                continue;
            };
            let has_unlisted = match route.op {
                Op::ClosedEnum => !self.lists(field, raw.bits),
                Op::Packed if field.is_closed_enum => self.unlisted(field, raw.body).next().is_some(),
                _ => field.is_map && !self.lists_value_of_entry(field, raw.body),
            };
            if has_unlisted {
                add(UNKNOWN, false);
            }
            if !has_unlisted || route.op == Op::Packed {
                add(route.rank() as u32, !field.is_repeated && !field.kind.is_message());
            }
        }
    }

    /// Where `part` is. It is a slice of the record, or empty.
    pub fn span_of(self, part: &[u8]) -> Span {
        let start = if part.is_empty() { 0 } else { part.as_ptr().addr() - self.wire.as_ptr().addr() };
        Span::new(start, start + part.len())
    }

    pub fn raw_fields(self, span: Span) -> impl Iterator<Item = RawField> + use<'a> {
        RawFields::new(self.wire, span, wire::DEEPEST).map_while(Result::ok)
    }

    /// A MessageSet's item as the extension in it, if that is known. Any other field stays as it is.
    #[inline]
    pub(super) fn unwrapped(self, def: &MessageDef, field: RawField) -> RawField {
        let item = def.is_message_set.then(|| wire::message_set_item(self.wire, &field)).flatten();
        item.filter(|item| def.routes().get(item.tag).op != Op::Unknown).unwrap_or(field)
    }

    /// Whether the field can hold this number, which only a closed enum may not.
    #[inline]
    pub(super) fn lists(self, field: &FieldDef, bits: u64) -> bool {
        !field.is_closed_enum || self.tables.enums[field.type_id as usize].name_of(bits as i32).is_some()
    }

    fn unlisted(self, field: &'a FieldDef, mut run: Span) -> impl Iterator<Item = u64> + use<'a> {
        std::iter::from_fn(move || self.unpack(WireType::Varint, &mut run))
            .filter(move |&bits| !self.lists(field, bits))
    }

    fn lists_value_of_entry(self, map: &FieldDef, entry: Span) -> bool {
        let value = &self.tables.messages[map.type_id as usize].fields[1];
        !value.is_closed_enum || self.lists(value, self.last_of(value, entry).map_or(0, |raw| raw.bits))
    }

    /// The last occurrence of a singular field in a message.
    pub(super) fn last_of(self, field: &FieldDef, message: Span) -> Option<RawField> {
        let tag = field.kind.wire_type().tag(field.number);
        self.raw_fields(message).filter(|raw| raw.tag == tag).last()
    }

    /// Takes the first number off a packed run.
    #[inline]
    pub(super) fn unpack(self, wire_type: WireType, run: &mut Span) -> Option<u64> {
        let at = (!run.is_empty()).then(|| run.start())?;
        let (bits, after) = match wire_type {
            WireType::Fixed32 => (wire::word_at(self.wire, at) & 0xffff_ffff, at + 4),
            WireType::Fixed64 => (wire::word_at(self.wire, at), at + 8),
            _ => wire::read_varint(wire::Portable, self.wire, at)?,
        };
        *run = Span::new(after, run.end());
        Some(bits)
    }

    /// A field as far as the wire alone tells.
    pub fn as_unknown(self, raw: RawField) -> UnknownField<'a> {
        let value = match raw.wire_type {
            WireType::Varint => WireValue::Varint(raw.bits),
            WireType::Fixed64 => WireValue::Fixed64(raw.bits),
            WireType::Fixed32 => WireValue::Fixed32(raw.bits as u32),
            WireType::Length => WireValue::Bytes(&self.wire[raw.body.range()]),
            WireType::StartGroup | WireType::EndGroup => WireValue::Group(&self.wire[raw.body.range()]),
        };
        UnknownField { number: raw.number(), value }
    }
}

impl MergeSpace {
    /// Forgets each oneof member that a later one replaced.
    fn drop_replaced_members(&mut self, def: &MessageDef, base: usize) {
        let oneof = |stretch: &Stretch| Some(def.fields.get(stretch.rank as usize)?.oneof? as usize);
        if self.cases.len() < def.oneofs.len() {
            self.cases.resize(def.oneofs.len(), (UNKNOWN, 0));
        }
        self.stretches[base..].iter().filter_map(oneof).for_each(|oneof| self.cases[oneof].0 = UNKNOWN);
        for stretch in &self.stretches[base..] {
            if let Some(oneof) = oneof(stretch).filter(|&oneof| self.cases[oneof].0 != stretch.rank) {
                self.cases[oneof] = (stretch.rank, stretch.start);
            }
        }
        let is_replaced =
            |stretch: &mut Stretch| oneof(stretch).is_some_and(|oneof| stretch.start < self.cases[oneof].1);
        self.stretches.extract_if(base.., is_replaced).for_each(drop);
    }
}

impl<'a> Merged<'a> {
    fn raw(&self, rank: u32) -> RawOccurrences<'a> {
        let stretches = &self.record.space.borrow().stretches[self.stretches.clone()];
        let start = self.stretches.start + stretches.partition_point(|stretch| stretch.rank < rank);
        let end = self.stretches.start + stretches.partition_point(|stretch| stretch.rank <= rank);
        RawOccurrences::new(self.record, self.def, start..end)
    }

    /// The field of this rank, whether it is set or not.
    pub fn field(&self, rank: usize) -> Occurrences<'a> {
        Occurrences { def: &self.def.fields[rank], raw: self.raw(rank as u32) }
    }

    /// The value of the singular field of this rank, zero or empty if it is absent.
    pub fn value(&self, rank: usize) -> Item<'a> {
        self.field(rank).value()
    }

    /// The fields that are set, by number. `with_defaults` adds every field without presence.
    pub fn fields(&self, with_defaults: bool) -> impl Iterator<Item = Occurrences<'a>> + use<'a> {
        let (record, def, mut rest, mut next_rank) = (self.record, self.def, self.stretches.clone(), 0);
        std::iter::from_fn(move || {
            loop {
                let (rank, count) = {
                    let stretches = &record.space.borrow().stretches[rest.clone()];
                    let rank = if with_defaults { next_rank } else { stretches.first()?.rank };
                    (rank, stretches.iter().take_while(|stretch| stretch.rank == rank).count())
                };
                let raw = RawOccurrences::new(record, def, rest.start..rest.start + count);
                let field = Occurrences { def: def.fields.get(rank as usize)?, raw };
                (rest.start, next_rank) = (rest.start + count, rank + 1);
                if with_defaults && !field.def.has_presence && !field.def.is_extension || field.is_set() {
                    return Some(field);
                }
            }
        })
    }

    /// Whether there is an unknown field.
    pub fn has_unknown(&self) -> bool {
        self.record.space.borrow().stretches[self.stretches.clone()].last().is_some_and(|last| last.rank == UNKNOWN)
    }

    /// Visits the fields that the schema lacks, and the unlisted values of closed enums, in wire order.
    pub fn for_each_unknown(&self, mut visit: impl FnMut(UnknownField<'a>)) {
        if !self.has_unknown() {
            return;
        }
        for raw in self.raw(UNKNOWN) {
            match self.def.routes().get(raw.tag) {
                route if route.op == Op::Packed => self
                    .record
                    .unlisted(&self.def.fields[route.rank()], raw.body)
                    .for_each(|bits| visit(UnknownField { number: raw.number(), value: WireValue::Varint(bits) })),
                _ => visit(self.record.as_unknown(raw)),
            }
        }
    }
}

impl Drop for Merged<'_> {
    fn drop(&mut self) {
        self.record.space.borrow_mut().stretches.truncate(self.stretches.start);
    }
}
