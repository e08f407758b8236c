//! Merging the occurrences of a field into its one value: lists, maps, oneofs and nested messages.

use std::ops::Range;

use super::build::{Builder, span_of};
use super::{Head, Slot, check, message};
use crate::Kind;
use crate::schema::tables::{FieldDef, MessageDef};
use crate::wire::{Cpu, Span, Varints, WireType};

/// Maps up to this size are searched for a repeated key pair by pair; larger ones are sorted.
const SMALL_MAP: usize = 12;

impl<'a, C: Cpu> Builder<'a, C> {
    /// Fills the slots of the message at `base` from what was set aside since `aside` and
    /// `unknown`, and returns where its slots end.
    #[inline(always)]
    pub fn settle(
        &mut self,
        def: &'a MessageDef,
        base: usize,
        aside: usize,
        unknown: usize,
        levels: usize,
    ) -> Option<usize> {
        let mut members =
            self.scratch.aside[aside..].iter().filter(|seen| def.fields[seen.rank() as usize].oneof.is_some());
        if !def.oneofs.is_empty() && members.nth(1).is_some() {
            self.drop_replaced_members(def, aside, levels)?;
        }
        let occurrences = &mut self.scratch.aside[aside..];
        if !occurrences.is_sorted_by_key(|occurrence| occurrence.rank()) {
            occurrences.sort_unstable_by_key(|occurrence| (occurrence.rank(), occurrence.at));
        }
        let is_dense = self.slots.len() > base;
        if !is_dense {
            let fields = occurrences.chunk_by(|a, b| a.rank() == b.rank()).count();
            self.slots.resize(base + fields + 1, Slot::default());
        }
        let (slots_end, end) = (self.slots.len(), self.scratch.aside.len());
        let (mut first, mut filled) = (aside, 0);
        while first < end {
            let rank = self.scratch.aside[first].rank();
            let run =
                first..first + self.scratch.aside[first..end].iter().take_while(|next| next.rank() == rank).count();
            first = run.end;
            let field = &def.fields[rank as usize];
            let (head, value) = (self.scratch.aside[run.start].head, self.merge(field, run, levels)?);
            self.slots[base + if is_dense { rank as usize } else { filled }] = Slot { head, value };
            filled += 1;
        }
        self.scratch.aside.truncate(aside);
        let value = if self.scratch.unknown.len() > unknown { self.unknown_items(unknown)?.0 } else { 0 };
        self.slots[slots_end - 1] = Slot { head: Head { key: def.fields.len() as u32 + 1, ..Head::default() }, value };
        Some(slots_end)
    }

    #[inline(always)]
    fn merge(&mut self, field: &'a FieldDef, run: Range<usize>, levels: usize) -> Option<u64> {
        let start = self.items.len();
        if field.kind.is_message() {
            let (def, levels) = (&self.tables.messages[field.type_id as usize], levels.checked_sub(1)?);
            if !field.is_repeated {
                let first = Span(self.scratch.aside[run.start].value);
                return Some(self.message(def, first, run.start + 1..run.end, levels)?.0);
            }
            self.items.resize(start + run.len(), 0);
            for (item, occurrence) in (start..).zip(run.clone()) {
                self.items[item] = self.message(def, Span(self.scratch.aside[occurrence].value), 0..0, levels)?.0;
            }
            let count = if field.is_map { self.settle_map(field, def, start, run) } else { run.len() };
            return Some(span_of(start, start + count)?.0);
        }
        if !field.is_repeated {
            return Some(self.scratch.aside[run.end - 1].value);
        }
        if field.kind.is_packable() {
            for occurrence in run {
                self.unpack(field, Span(self.scratch.aside[occurrence].value))?;
            }
        } else {
            self.items.extend(self.scratch.aside[run].iter().map(|occurrence| occurrence.value));
        }
        Some(span_of(start, self.items.len())?.0)
    }

    // Inlined without optimization, it would make each level's frame too large for 500 of them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unpack(&mut self, field: &FieldDef, run: Span) -> Option<()> {
        let (items, bytes) = (&mut *self.items, &self.wire[run.range()]);
        let is_whole = match field.kind.wire_type() {
            WireType::Fixed32 => {
                items.extend(bytes.as_chunks().0.iter().map(|&value| u64::from(u32::from_le_bytes(value))));
                bytes.len() % 4 == 0
            }
            WireType::Fixed64 => {
                items.extend(bytes.as_chunks().0.iter().map(|&value| u64::from_le_bytes(value)));
                bytes.len() % 8 == 0
            }
            _ if field.is_closed_enum => {
                let (listed, unknown) = (&self.tables.enums[field.type_id as usize], &mut self.scratch.unknown);
                let mut order = run.start() as u32;
                self.scratch.unpacker.unpack(self.cpu, self.wire, run, |values| {
                    for value in values.iter() {
                        match listed.name_of(value as i32) {
                            Some(_) => items.push(value),
                            None => unknown.push((order, WireType::Varint.tag(field.number), value)),
                        }
                        order += 1;
                    }
                })
            }
            _ => self.scratch.unpacker.unpack(self.cpu, self.wire, run, |values| match values {
                Varints::Short(values) => items.extend(values.iter().map(|&value| u64::from(value))),
                Varints::Long(values) => items.extend_from_slice(values),
            }),
        };
        is_whole.then_some(())
    }

    /// Forgets each oneof member that a later one replaced. A forgotten message must still be valid.
    fn drop_replaced_members(&mut self, def: &MessageDef, aside: usize, levels: usize) -> Option<()> {
        const UNSET: (u32, u32) = (u32::MAX, 0);
        let (occurrences, cases) = (&mut self.scratch.aside, &mut self.scratch.cases);
        let oneof = |rank: u32| def.fields[rank as usize].oneof.map(|oneof| oneof as usize);
        if cases.len() < def.oneofs.len() {
            cases.resize(def.oneofs.len(), UNSET);
        }
        occurrences[aside..].iter().filter_map(|seen| oneof(seen.rank())).for_each(|oneof| cases[oneof] = UNSET);
        let mut switched = false;
        for seen in &occurrences[aside..] {
            if let Some(case) = oneof(seen.rank()).map(|oneof| &mut cases[oneof]).filter(|case| case.0 != seen.rank()) {
                switched |= *case != UNSET;
                *case = (seen.rank(), seen.at);
            }
        }
        if switched {
            let replaced = occurrences
                .extract_if(aside.., |seen| oneof(seen.rank()).is_some_and(|oneof| seen.at < cases[oneof].1));
            for seen in replaced {
                let field = &def.fields[seen.rank() as usize];
                if field.kind.is_message() {
                    let def = &self.tables.messages[field.type_id as usize];
                    check::check(self.tables, def, self.wire, Span(seen.value), levels.checked_sub(1)?).ok()?;
                }
            }
        }
        Some(())
    }

    /// Moves the surviving entries of a map to the front of its items, and returns their number.
    fn settle_map(&mut self, field: &FieldDef, def: &MessageDef, start: usize, run: Range<usize>) -> usize {
        const DROPPED: u64 = u64::MAX;
        let (entries, keys, wire) = (&mut self.items[start..start + run.len()], &mut self.scratch.keys, self.wire);
        let part = |entry: u64, rank| message::find(&self.slots[Span(entry).range()], 2, rank).value;
        let (key, value) = (&def.fields[0], &def.fields[1]);
        keys.clear();
        for (position, (entry, seen)) in (0..).zip(entries.iter_mut().zip(&self.scratch.aside[run])) {
            if value.is_closed_enum
                && self.tables.enums[value.type_id as usize].name_of(part(*entry, 1) as i32).is_none()
            {
                self.scratch.unknown.push((seen.at, WireType::Length.tag(field.number), seen.value));
                *entry = DROPPED;
            } else {
                keys.push((canonical_key(key.kind, part(*entry, 0)), position));
            }
        }
        let text = |key: u64| &wire[Span(key).range()];
        let is_text = key.kind.wire_type() == WireType::Length;
        let same = |a: u64, b: u64| if is_text { text(a) == text(b) } else { a == b };
        let mut window = keys.len();
        if keys.len() > SMALL_MAP {
            match is_text {
                true => keys.sort_unstable_by_key(|&(key, position)| (text(key), position)),
                false => keys.sort_unstable(),
            }
            window = 1;
        }
        for (i, &(key, position)) in keys.iter().enumerate() {
            if keys[i + 1..].iter().take(window).any(|later| same(key, later.0)) {
                entries[position as usize] = DROPPED;
            }
        }
        let mut kept = 0;
        for i in 0..entries.len() {
            entries[kept] = entries[i];
            kept += usize::from(entries[i] != DROPPED);
        }
        kept
    }

    #[inline(never)]
    fn unknown_items(&mut self, from: usize) -> Option<Span> {
        let start = self.items.len();
        self.scratch.saw_unknown = true;
        self.scratch.unknown[from..].sort_unstable_by_key(|field| field.0);
        self.items.extend(self.scratch.unknown.drain(from..).flat_map(|(_, tag, value)| [u64::from(tag), value]));
        span_of(start, self.items.len())
    }
}

/// Varints that differ can be the same key, since a narrow type drops their high bits.
pub(super) fn canonical_key(kind: Kind, bits: u64) -> u64 {
    match kind {
        Kind::Bool => u64::from(bits != 0),
        Kind::Int32 | Kind::Uint32 | Kind::Sint32 | Kind::Enum => bits & 0xffff_ffff,
        _ => bits,
    }
}
