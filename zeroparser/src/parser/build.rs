//! Reading one message's own fields.
//!
//! Singular numbers and strings go straight to their slots. Everything else is set aside, and
//! settled once the message's last field has been seen.

use std::ops::Range;

use super::routes::Op;
use super::{Head, Slot, Tree};
use crate::schema::tables::{MessageDef, Tables};
use crate::wire::{self, Cpu, Span, Unpacker, WireType};

/// A message gets a slot for every field if it has at most this many more fields than bytes.
const SPARE_SLOTS: usize = 16;
const FEW_SLOTS: usize = 8;

/// One occurrence of a field that was set aside.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub head: Head,
    /// Where its tag is.
    pub at: u32,
    /// A singular number's bits; otherwise the span of a body or of a run of numbers.
    pub value: u64,
}

impl Occurrence {
    #[inline]
    pub fn rank(&self) -> u32 {
        self.head.key - 1
    }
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
    #[inline(always)]
    pub fn message(&mut self, def: &'a MessageDef, first: Span, more: Range<usize>, levels: usize) -> Option<Span> {
        let (base, aside, unknown) = (self.slots.len(), self.scratch.aside.len(), self.scratch.unknown.len());
        // Small types clear a fixed number of slots, which takes no loop.
        if def.fields.len() < FEW_SLOTS {
            self.slots.extend_from_slice(&[Slot::default(); FEW_SLOTS]);
            self.slots.truncate(base + def.fields.len() + 1);
        } else if def.fields.len() <= SPARE_SLOTS + first.len() {
            self.slots.resize(base + def.fields.len() + 1, Slot::default());
        }
        self.scan(def, base, first, levels)?;
        if !more.is_empty() {
            self.scan_more(def, base, more, levels)?;
        }
        let mut end = self.slots.len();
        if self.scratch.aside.len() > aside || self.scratch.unknown.len() > unknown {
            end = self.cpu.enter(
                #[inline(always)]
                || self.settle(def, base, aside, unknown, levels),
            )?;
        }
        span_of(base, end)
    }

    #[cold]
    fn scan_more(&mut self, def: &MessageDef, base: usize, more: Range<usize>, levels: usize) -> Option<()> {
        more.into_iter().try_for_each(|piece| self.scan(def, base, Span(self.scratch.aside[piece].value), levels))
    }

    // Inlined without optimization, it would make each level's frame too large for 500 of them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scan(&mut self, def: &MessageDef, base: usize, piece: Span, levels: usize) -> Option<()> {
        let (cpu, data, routes, end) = (self.cpu, self.wire, def.routes().indexed(), piece.end());
        let mut at = piece.start();
        while at < end {
            at = common_fields(cpu, routes, data, Span::new(at, end), (self.slots, base), &mut self.scratch.aside);
            if at < end {
                at = self.any_field(def, at, end, levels)?;
            }
        }
        (at == end).then_some(())
    }

    /// Sets aside the field at `at`, by every rule, and returns the position after it.
    #[inline(never)]
    fn any_field(&mut self, def: &MessageDef, at: usize, end: usize, levels: usize) -> Option<usize> {
        let whole = wire::read_field(self.wire, at, end, levels).ok()?;
        let item = def.is_message_set.then(|| wire::message_set_item(self.wire, &whole)).flatten();
        let raw = item.filter(|item| def.routes().get(item.tag).op != Op::Unknown).unwrap_or(whole);
        let head = def.routes().get(raw.tag);
        let has_body = matches!(raw.wire_type, WireType::Length | WireType::StartGroup);
        let is_unlisted =
            || self.tables.enums[def.fields[head.rank()].type_id as usize].name_of(raw.bits as i32).is_none();
        match head.op {
            Op::Unknown if def.is_map_entry => {}
            Op::CheckedString if !wire::is_utf8(self.wire, raw.body) => return None,
            op if op == Op::Unknown || op == Op::ClosedEnum && is_unlisted() => {
                self.scratch.unknown.push((at as u32, raw.tag, if has_body { raw.body.0 } else { raw.bits }));
            }
            _ => {
                // An unpacked element is a run of one.
                let value = if has_body || def.fields[head.rank()].is_repeated { raw.body.0 } else { raw.bits };
                self.scratch.aside.push(Occurrence { head, at: at as u32, value });
            }
        }
        Some(raw.whole.end())
    }
}

/// Takes fields of `piece` until one is rare or damaged, and returns where it stopped. That is past
/// the piece's end if its last number is cut short.
#[inline]
fn common_fields(
    cpu: impl Cpu,
    routes: &[Head],
    data: &[u8],
    piece: Span,
    (slots, base): (&mut Vec<Slot>, usize),
    aside: &mut Vec<Occurrence>,
) -> usize {
    cpu.enter(
        #[inline(always)]
        move || {
            // A slice that is made outside is copied in as one piece, which must wait for the store of its length.
            let (mut at, end, slots) = (piece.start(), piece.end(), &mut slots[base..]);
            while at < end
                && let Some(after) = common_field(cpu, routes, data, at..end, slots, aside)
            {
                at = after;
            }
            at
        },
    )
}

/// Takes the field at the start of `rest` and returns the position after it, or declines.
#[inline(always)]
fn common_field(
    cpu: impl Cpu,
    routes: &[Head],
    data: &[u8],
    rest: Range<usize>,
    slots: &mut [Slot],
    aside: &mut Vec<Occurrence>,
) -> Option<usize> {
    let Range { start: at, end } = rest;
    let (tag, start) = wire::read_tag(data, at)?;
    let head = routes.get(tag as usize)?;
    // The tag's own bits decide, so that a wrong guess is found out before the route is loaded.
    let (value, after) = if tag & 7 == WireType::Length as u32 {
        let body = wire::read_length(data, start, end)?;
        if head.op == Op::Unknown || head.op == Op::CheckedString && !wire::is_utf8(data, body) {
            return None;
        }
        (body.0, body.end())
    } else if !head.is_direct {
        return None;
    } else if tag & 7 == WireType::Varint as u32 {
        wire::read_varint(cpu, data, start)?
    } else if tag & 7 == WireType::Fixed64 as u32 {
        (wire::word_at(data, start), start + 8)
    } else {
        (wire::word_at(data, start) & 0xffff_ffff, start + 4)
    };
    match slots.get_mut(head.rank()) {
        Some(slot) if head.is_direct => *slot = Slot { head: *head, value },
        _ => aside.push(Occurrence { head: *head, at: at as u32, value }),
    }
    Some(after)
}

/// A range of slots or items, unless there are more than a span can count.
#[inline]
pub(super) fn span_of(start: usize, end: usize) -> Option<Span> {
    u32::try_from(end).is_ok().then(|| Span::new(start, end))
}
