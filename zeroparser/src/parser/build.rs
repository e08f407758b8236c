//! Reading one message's own fields.
//!
//! Singular numbers and strings go straight to their slots. Everything else is set aside, and
//! settled once the message's last field has been seen.

use super::routes::Op;
use super::{Slot, Tree};
use crate::schema::tables::{MessageDef, Tables};
use crate::wire::{self, Cpu, Span, Unpacker, WireType};

/// A message gets a slot for every field if it has at most this many more fields than bytes.
const SPARE_SLOTS: usize = 16;

/// One occurrence of a field that was set aside.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    /// The field's rank.
    pub rank: u32,
    /// Where its tag is.
    pub at: u32,
    /// A singular number's bits; otherwise the span of a body or of a run of numbers.
    pub value: u64,
}

#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// A stack: the occurrences of each message being built, outermost first.
    pub aside: Vec<Occurrence>,
    /// Unknown fields of the messages being built, as position, tag and value. Also a stack.
    pub unknown: Vec<(u32, u32, u64)>,
    /// For each oneof of one message, its last member's rank and where that member took over.
    pub cases: Vec<(u32, u32)>,
    /// For each entry of one map, its key and its position.
    pub keys: Vec<(u64, u32)>,
    pub unpacker: Unpacker,
    /// Whether any message of the record has an unknown field.
    pub saw_unknown: bool,
}

pub(super) struct Builder<'a, C> {
    pub cpu: C,
    pub tables: &'a Tables,
    pub wire: &'a [u8],
    pub slots: &'a mut Vec<Slot>,
    pub items: &'a mut Vec<u64>,
    pub scratch: &'a mut Scratch,
}

impl<'a, C: Cpu> Builder<'a, C> {
    /// Rebuilds `tree` from `wire`, and returns the root's slots. `None` means a bad record.
    #[inline]
    pub fn record(cpu: C, tree: &'a mut Tree, scratch: &'a mut Scratch, wire: &'a [u8], levels: usize) -> Option<Span> {
        let Tree { root, slots, items } = tree;
        slots.clear();
        items.clear();
        scratch.aside.clear();
        scratch.unknown.clear();
        scratch.saw_unknown = false;
        let mut builder = Self { cpu, tables: &root.tables, wire, slots, items, scratch };
        builder.message(root.def(), Span::new(0, wire.len()), 0..0, levels)
    }

    /// Builds the message whose bytes are `first`, followed by the occurrences `aside[more]`.
    pub fn message(
        &mut self,
        def: &'a MessageDef,
        first: Span,
        more: std::ops::Range<usize>,
        levels: usize,
    ) -> Option<Span> {
        self.cpu.enter(
            #[inline(always)]
            || {
                let (base, aside, unknown) = (self.slots.len(), self.scratch.aside.len(), self.scratch.unknown.len());
                if def.fields.len() <= SPARE_SLOTS + first.len() {
                    self.slots.resize(base + def.fields.len() + 1, Slot::default());
                }
                let (mut piece, mut more) = (first, more);
                loop {
                    self.scan(def, base, piece, levels)?;
                    let Some(next) = more.next() else { break };
                    piece = Span(self.scratch.aside[next].value);
                }
                let mut end = self.slots.len();
                if self.scratch.aside.len() > aside || self.scratch.unknown.len() > unknown {
                    end = self.settle(def, base, aside, unknown, levels)?;
                }
                span_of(base, end)
            },
        )
    }

    #[inline(always)]
    fn scan(&mut self, def: &MessageDef, base: usize, piece: Span, levels: usize) -> Option<()> {
        let (routes, data, end) = (def.routes(), self.wire, piece.end());
        let slots = &mut self.slots[base..];
        let mut at = piece.start();
        while at < end {
            let tag_at = at;
            let (tag, start) = wire::read_tag(data, at)?;
            let route = routes.get(tag);
            let mut value;
            // The tag's own bits decide, so that a wrong guess is found out before the route is loaded.
            if tag & 7 == WireType::Length as u32 && route.op != Op::Unknown {
                let body = wire::read_length(data, start, end)?;
                if route.op == Op::CheckedString && !wire::is_utf8(data, body) {
                    return None;
                }
                (value, at) = (body.0, body.end());
            } else if tag & 7 == WireType::Varint as u32 && route.op != Op::Unknown {
                (value, at) = wire::read_varint(self.cpu, data, start)?;
            } else if matches!(route.op, Op::Fixed32 | Op::Fixed64) {
                // The wire types 1 and 5 differ in the bit that is worth 4.
                let spare = tag as usize & 4;
                (value, at) = (wire::word_at(data, start) & u64::MAX >> (8 * spare), start + 8 - spare);
            } else {
                at = self.scratch.other_field(def, data, tag_at, end, levels)?;
                continue;
            }
            if route.is_direct
                && let Some(slot) = slots.get_mut(route.rank as usize)
            {
                *slot = Slot { key: route.rank + 1, form: route.form, has_presence: route.has_presence, value };
                continue;
            }
            if tag & 7 != WireType::Length as u32 {
                let field = &def.fields[route.rank as usize];
                if route.op == Op::ClosedEnum
                    && self.tables.enums[field.type_id as usize].name_of(value as i32).is_none()
                {
                    self.scratch.unknown.push((tag_at as u32, tag, value));
                    continue;
                }
                if field.is_repeated {
                    // An unpacked element is a run of one.
                    value = Span::new(start, at).0;
                }
            }
            self.scratch.aside.push(Occurrence { rank: route.rank, at: tag_at as u32, value });
        }
        (at == end).then_some(())
    }
}

impl Scratch {
    /// Sets aside the field at `at`, which is a group or has no route, and returns the position after it.
    #[inline(never)]
    fn other_field(&mut self, def: &MessageDef, data: &[u8], at: usize, end: usize, levels: usize) -> Option<usize> {
        let raw = wire::read_field(data, at, end, levels).ok()?;
        let item = def.is_message_set.then(|| wire::message_set_item(data, &raw)).flatten();
        let (route, body) =
            item.map_or((def.routes().get(raw.tag), raw.body), |item| (def.routes().get(item.tag), item.body));
        match route.op {
            Op::Group | Op::Bytes => self.aside.push(Occurrence { rank: route.rank, at: at as u32, value: body.0 }),
            _ if def.is_map_entry => {}
            _ => {
                let has_body = matches!(raw.wire_type, WireType::Length | WireType::StartGroup);
                self.unknown.push((at as u32, raw.tag, if has_body { raw.body.0 } else { raw.bits }));
            }
        }
        Some(raw.whole.end())
    }
}

/// A range of slots or items, unless there are more than a span can count.
#[inline]
pub(super) fn span_of(start: usize, end: usize) -> Option<Span> {
    u32::try_from(end).is_ok().then(|| Span::new(start, end))
}
