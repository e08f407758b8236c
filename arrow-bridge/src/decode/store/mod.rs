//! The buffers behind each family of columns.

mod buffers;
mod bytes;
mod encoded;
mod numbers;
mod unchecked;
mod views;

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use zeroparser::internal::wire::Cpu;

pub(crate) use buffers::{Offsets, Zeros, pack_bits, remove_ranges};
pub(crate) use bytes::{Bytes, Text, TextRule, repeat_texts};
pub(crate) use encoded::{Encoded, join_pieces, note_unknown};
pub(crate) use numbers::Numbers;
pub(crate) use views::Views;

use super::block::{Block, Chunk, Width};
use super::sieve::Demand;

pub(crate) enum Store {
    Numbers(Numbers),
    Bytes(Bytes),
    Views(Views),
    /// A message held whole, as bytes or JSON.
    Encoded(Box<Encoded>),
    Nested(Box<dyn Nested>),
}

/// A store that is made of other columns: a struct, a list or a map.
pub(crate) trait Nested: Send {
    fn width(&self) -> Width;

    /// `widest_item` is raised to the width of each list's items.
    fn demand(&self, _widest_item: &mut usize) -> Demand {
        Demand::Doubt
    }

    fn append_chunk(&mut self, chunk: Chunk, block: &mut Block);

    /// Takes out the rows in `ranges`, which are ascending and disjoint.
    fn remove(&mut self, ranges: &[Range<usize>]);

    /// The array of `rows` rows. The store is empty afterwards.
    fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef;

    /// The store of a struct's column.
    fn child(&self, _index: usize) -> Option<&Store> {
        None
    }
}

impl Store {
    pub fn width(&self) -> Width {
        match self {
            Self::Numbers(numbers) => Width::fixed(numbers.width()),
            Self::Bytes(_) => Width::fixed(4),
            Self::Views(_) => Width::fixed(16),
            Self::Nested(nested) => nested.width(),
            Self::Encoded(encoded) => encoded.width(),
        }
    }

    pub fn demand(&self, widest_item: &mut usize) -> Demand {
        match self {
            Self::Bytes(Bytes { text: Some(_), .. }) | Self::Views(Views { text: Some(_), .. }) => Demand::Text,
            Self::Numbers(_) | Self::Bytes(_) | Self::Views(_) => Demand::Nothing,
            Self::Nested(nested) => nested.demand(widest_item),
            Self::Encoded(_) => Demand::Doubt,
        }
    }

    /// `chunk` is a reference, because copying one that was just made waits for all earlier writes to reach the cache.
    pub fn append(&mut self, cpu: impl Cpu, chunk: &Chunk, block: &mut Block) {
        match self {
            Self::Numbers(numbers) => numbers.append(cpu, chunk),
            Self::Bytes(bytes) => bytes.append(cpu, chunk, block),
            Self::Views(views) => views.append(cpu, *chunk, block),
            Self::Nested(nested) => nested.append_chunk(*chunk, block),
            Self::Encoded(encoded) => encoded.append(*chunk, block),
        }
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        match self {
            Self::Numbers(numbers) => numbers.remove(ranges),
            Self::Bytes(bytes) => bytes.remove(ranges),
            Self::Views(views) => views.remove(ranges),
            Self::Nested(nested) => nested.remove(ranges),
            Self::Encoded(encoded) => encoded.remove(ranges),
        }
    }

    pub fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        match self {
            Self::Numbers(numbers) => numbers.finish(rows, nulls, zeros),
            Self::Bytes(bytes) => bytes.finish(rows, nulls, zeros),
            Self::Views(views) => views.finish(rows, nulls, zeros),
            Self::Nested(nested) => nested.finish(rows, nulls, zeros),
            Self::Encoded(encoded) => encoded.finish(rows, nulls, zeros),
        }
    }

    /// The bits of a number, not sign-extended. Zero for any other store.
    #[inline]
    pub fn bits(&self, row: usize) -> u64 {
        if let Self::Numbers(numbers) = self { numbers.bits(row) } else { 0 }
    }

    /// The bytes of a string. Empty for any other store.
    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes.get(row),
            Self::Views(views) => views.get(row),
            _ => &[],
        }
    }

    /// The store of a struct's column.
    pub fn child(&self, index: usize) -> Option<&Self> {
        if let Self::Nested(nested) = self { nested.child(index) } else { None }
    }
}
