//! Columns of lists and maps. Their items are a column with rows of its own.

mod map;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, ListArray, MapArray};
use arrow_buffer::NullBuffer;
use arrow_schema::FieldRef;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu, Portable, Unpacker, Varints, WireType};
use zeroparser::{EnumType, Field};

pub(crate) use map::MapRules;

use super::block::{Block, CHUNK, Chunk, UnknownField, Width};
use super::column::Column;
use super::sieve::Demand;
use super::store::{Nested, Offsets, Store, Zeros};

pub(crate) struct List {
    offsets: Offsets,
    items: Column,
    item_field: FieldRef,
    item_width: Width,
    number: u32,
    path: String,
    closed_enum: Option<EnumType>,
    map: Option<MapRules>,
}

impl List {
    /// With `map`, the items are a struct of key and value.
    pub fn new(field: &Field, path: String, items: Column, item_field: FieldRef, map: Option<MapRules>) -> Self {
        let closed_enum = field.enum_type().filter(|_| field.is_closed_enum());
        let (item_width, number) = (items.width(), field.number());
        Self { offsets: Offsets::default(), items, item_field, item_width, number, path, closed_enum, map }
    }

    fn append(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        self.offsets.resize(chunk.first);
        if matches!(self.items.store, Store::Numbers(_)) {
            return self.append_numbers(cpu, chunk, block);
        }
        let (first, faults) = (self.offsets.end(), block.notes.faults.len());
        if !block.budget.charge_rows(self.item_width, chunk.runs.len(), first + chunk.runs.len()) {
            return;
        }
        self.offsets.extend(chunk.cells.iter().map(|&count| count as usize));
        let bodies = self.map.as_ref().and_then(|map| map.bodies(chunk.runs, block.data));
        for (index, cells) in bodies.as_deref().unwrap_or(chunk.runs).chunks(CHUNK).enumerate() {
            self.items.append(cpu, Chunk::of(first + index * CHUNK, cells), block);
        }
        let dropped = match &mut self.map {
            Some(map) if !block.budget.is_exceeded => {
                map.dropped(&self.items.store, &self.offsets, chunk, faults, block)
            }
            _ => Vec::new(),
        };
        self.claim_faults(faults, block);
        if !dropped.is_empty() {
            self.offsets.forget(chunk.first, &dropped);
            self.items.remove(&dropped.iter().map(|&item| item..item + 1).collect::<Vec<_>>());
        }
    }

    /// Turns the items' faults, which start at `from`, into faults of their rows.
    fn claim_faults(&self, from: usize, block: &mut Block) {
        for fault in &mut block.notes.faults[from..] {
            fault.row = self.offsets.row_of(fault.row);
        }
    }

    fn append_numbers(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        let Store::Numbers(numbers) = &mut self.items.store else { return };
        let (data, element, first) = (block.data, numbers.kind.wire_type(), self.offsets.end());
        let runs = || chunk.runs.iter().map(|&run| &data[Span(run).range()]);
        // A run has at most as many values as bytes. They are counted only if that many wouldn't fit.
        let mut trial = block.budget;
        let most: usize = runs().map(<[u8]>::len).sum();
        if !trial.charge_rows(self.item_width, most, first.saturating_add(most)) {
            let count = match element {
                WireType::Varint => runs().map(|run| run.iter().filter(|&&byte| byte < 0x80).count()).sum(),
                _ => most / numbers.width(),
            };
            trial = block.budget;
            if !trial.charge_rows(self.item_width, count, first.saturating_add(count)) {
                block.budget = trial;
                return;
            }
        }
        cpu.enter(
            #[inline(always)]
            || {
                let (mut unpacker, mut runs) = (Unpacker::default(), chunk.runs.iter().map(|&run| Span(run)));
                let fetch = block.fetcher(cpu);
                for (row, &count) in chunk.rows().zip(chunk.cells) {
                    let before = numbers.len();
                    for run in runs.by_ref().take(count as usize) {
                        fetch(run);
                        let is_whole = match (&self.closed_enum, element) {
                            (Some(listed), _) => {
                                let mut places = run.range();
                                unpacker.unpack(cpu, data, run, |values| {
                                    for (value, at) in values.iter().zip(places.by_ref()) {
                                        if listed.name_of(value as i32).is_some() {
                                            numbers.extend(&[value]);
                                        } else {
                                            let (number, span) = (self.number, Span::new(at, at + 1));
                                            block.notes.unknown.push(UnknownField {
                                                row,
                                                number,
                                                span,
                                                unlisted: Some(value),
                                            });
                                        }
                                    }
                                })
                            }
                            (None, WireType::Varint) => unpacker.unpack(
                                cpu,
                                data,
                                run,
                                #[inline(always)]
                                |values| match values {
                                    Varints::Short(values) => numbers.extend(values),
                                    Varints::Long(values) => numbers.extend(values),
                                },
                            ),
                            (None, _) => numbers.extend_fixed(&data[run.range()]),
                        };
                        if !is_whole && let Err(flaw) = wire::check_packed(data, run, element) {
                            block.fault(row, flaw.into_error().within(&self.path));
                        }
                    }
                    self.offsets.extend([numbers.len() - before].into_iter());
                }
            },
        );
        let (end, faults) = (self.offsets.end(), block.notes.faults.len());
        if block.budget.charge_rows(self.item_width, end - first, end) && !self.items.conversions.is_empty() {
            for start in (first..end).step_by(CHUNK) {
                self.items.check(Chunk::of(start, &[0; CHUNK][..CHUNK.min(end - start)]), block);
            }
            self.claim_faults(faults, block);
            block.notes.truncated_rows.iter_mut().for_each(|item| *item = self.offsets.row_of(*item));
        }
    }
}

impl Nested for List {
    fn width(&self) -> Width {
        Width::fixed(4)
    }

    fn demand(&self, widest_item: &mut usize) -> Demand {
        *widest_item = self.item_width.sum.max(*widest_item);
        // The memory that items take is what bounds their number.
        if self.item_width.sum > 0 { self.items.demand(widest_item) } else { Demand::Doubt }
    }

    fn append_chunk(&mut self, chunk: Chunk, block: &mut Block) {
        match block.accelerated {
            Some(cpu) => self.append(cpu, chunk, block),
            None => self.append(Portable, chunk, block),
        }
    }

    fn remove(&mut self, ranges: &[Range<usize>]) {
        let items = self.offsets.remove(ranges);
        if items.iter().any(|range| !range.is_empty()) {
            self.items.remove(&items);
        }
    }

    fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        let items = self.items.finish(self.offsets.end(), zeros);
        let (field, offsets) = (self.item_field.clone(), self.offsets.finish(rows, zeros));
        match self.map {
            Some(_) => Arc::new(MapArray::new(field, offsets, items.as_struct().clone(), nulls, false)),
            None => Arc::new(ListArray::new(field, offsets, items, nulls)),
        }
    }
}
