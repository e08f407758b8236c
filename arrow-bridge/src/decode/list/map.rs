//! Which entries of a map survive: the last of each key, unless its enum value is unlisted.

use std::collections::HashSet;
use std::ops::Range;

use zeroparser::internal::Span;
use zeroparser::internal::wire;
use zeroparser::{EnumType, Field};

use crate::decode::block::{Block, Chunk, UnknownField};
use crate::decode::store::{Offsets, Store};

/// Maps up to this size are searched for a repeated key pair by pair; larger ones are hashed.
const SMALL_MAP: usize = 32;

pub(crate) struct MapRules {
    number: u32,
    key_path: String,
    /// The values' type, if it is a closed enum. The runs are then whole fields, tag included, since
    /// an entry may have to be kept as an unknown field.
    closed_enum: Option<EnumType>,
    /// A word for each key of a chunk: equal if the keys are.
    prints: Vec<u64>,
}

impl MapRules {
    pub fn new(field: &Field, key_path: String) -> Self {
        Self { number: field.number(), key_path, closed_enum: Self::closed_enum(field), prints: Vec::new() }
    }

    /// The type of the values of `field`, if it is a map of a closed enum.
    pub fn closed_enum(field: &Field) -> Option<EnumType> {
        let value = field.message_type().filter(|_| field.is_map())?.field_by_number(2)?;
        value.enum_type().filter(|_| value.is_closed_enum())
    }

    /// The entries' own bytes, if the runs are whole fields.
    pub(super) fn bodies(&self, runs: &[u64], data: &[u8]) -> Option<Vec<u64>> {
        let body = |whole: Span| wire::read_field(data, whole.start(), whole.end(), 0).map_or(0, |field| field.body.0);
        self.closed_enum.as_ref().map(|_| runs.iter().map(|&whole| body(Span(whole))).collect())
    }

    /// The entries of `chunk` that don't survive, ascending. Faults in their values, among those
    /// from `faults` on, are withdrawn.
    pub(super) fn dropped(
        &mut self,
        entries: &Store,
        offsets: &Offsets,
        chunk: Chunk,
        faults: usize,
        block: &mut Block,
    ) -> Vec<usize> {
        let (Some(keys), Some(values)) = (entries.child(0), entries.child(1)) else { return Vec::new() };
        let first = offsets.get(chunk.first).start;
        let is_unlisted =
            |entry| self.closed_enum.as_ref().is_some_and(|listed| listed.name_of(values.bits(entry) as i32).is_none());
        self.prints.clear();
        self.prints.extend((first..offsets.end()).map(|entry| keys.bits(entry) ^ fingerprint(keys.bytes(entry))));
        let mut dropped = Vec::new();
        for row in chunk.rows() {
            let range = offsets.get(row);
            let prints = &self.prints[range.start - first..range.end - first];
            if self.closed_enum.is_none() && prints.len() <= SMALL_MAP && !may_repeat(prints) {
                continue;
            }
            for entry in range.clone().filter(|&entry| is_unlisted(entry)) {
                let span = Span(chunk.runs[entry - first]);
                block.notes.unknown.push(UnknownField { row, number: self.number, span, unlisted: None });
            }
            drop_in_row(keys, range, is_unlisted, &mut dropped);
        }
        if !dropped.is_empty() {
            // A bad key is stored as empty, so it may only seem to have been replaced.
            let withdrawn = block.notes.faults.extract_if(faults.., |fault| {
                let is_bad_key = fault.error.field_path() == self.key_path && !is_unlisted(fault.row);
                !fault.is_in_the_wire() && !is_bad_key && dropped.binary_search(&fault.row).is_ok()
            });
            withdrawn.for_each(drop);
        }
        dropped
    }
}

#[inline]
fn fingerprint(key: &[u8]) -> u64 {
    let len = key.len();
    if len == 0 {
        return 0;
    }
    let sample = [key[0], key[len / 4], key[len / 2], key[len * 3 / 4], key[len.saturating_sub(2)], key[len - 1]];
    sample.iter().fold(len as u64, |print, &byte| print << 8 | u64::from(byte))
}

#[inline]
fn may_repeat(prints: &[u64]) -> bool {
    let bits = prints.iter().fold(0u64, |bits, print| bits | 1 << (print.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58));
    bits.count_ones() as usize != prints.len() && (1..prints.len()).any(|i| prints[..i].contains(&prints[i]))
}

#[inline(never)]
fn drop_in_row(keys: &Store, entries: Range<usize>, is_unlisted: impl Fn(usize) -> bool, dropped: &mut Vec<usize>) {
    let (mut later, from) = (HashSet::with_capacity(entries.len()), dropped.len());
    dropped.extend(
        entries.rev().filter(|&entry| is_unlisted(entry) || !later.insert((keys.bits(entry), keys.bytes(entry)))),
    );
    dropped[from..].reverse();
}
