//! A column: where its values are kept, which rows have one, and how they become an Arrow array.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use zeroparser::internal::wire::Cpu;

use super::block::{Block, Chunk, Width};
use super::sieve::Demand;
use super::store::{Store, Zeros, pack_bits, remove_ranges};

/// A step from a store's own array to the column's type. Whatever can go wrong is found by `check`,
/// while the row can still be rejected alone, so that `convert` can't fail.
pub(crate) trait Conversion: Send {
    /// Reports, through `block`, the rows of `chunk` that can't be converted. They are in `store`.
    /// For the items of a list of numbers, the cells are zeros.
    fn check(&self, _store: &Store, _chunk: Chunk, _block: &mut Block) {}

    /// Converts an array in which every row that is not null passed `check` or is absent.
    fn convert(&self, array: ArrayRef) -> ArrayRef;

    /// What `check` and the store together ask of a value, given what the store does.
    fn demand(&self, _stored: Demand) -> Demand {
        Demand::Doubt
    }

    /// What a converted row takes beyond a stored one.
    fn width(&self) -> Width {
        Width::default()
    }
}

/// A column may be shorter than its table: the rows that it lacks are absent, and cost nothing.
pub(crate) struct Column {
    pub store: Store,
    /// A byte for each row, if absent rows are null in the store's array.
    pub validity: Option<Vec<u8>>,
    pub conversions: Vec<Box<dyn Conversion>>,
    /// Whether a record of this batch has had its field.
    is_touched: bool,
}

impl Column {
    pub fn new(store: Store, is_nullable: bool) -> Self {
        Self { store, validity: is_nullable.then(Vec::new), conversions: Vec::new(), is_touched: false }
    }

    pub fn then(mut self, conversion: impl Conversion + 'static) -> Self {
        self.conversions.push(Box::new(conversion));
        self
    }

    pub fn width(&self) -> Width {
        self.width_with(self.store.width())
    }

    fn width_with(&self, stored: Width) -> Width {
        let own = stored.and(Width::fixed(usize::from(self.validity.is_some())));
        self.conversions.iter().fold(own, |width, conversion| width.and(conversion.width()))
    }

    /// `widest_item` is raised to the width of each list's items.
    pub fn demand(&self, widest_item: &mut usize) -> Demand {
        self.conversions.iter().fold(self.store.demand(widest_item), |stored, conversion| conversion.demand(stored))
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        if block.budget.is_exceeded {
            return;
        }
        if !std::mem::replace(&mut self.is_touched, true) {
            // The columns of a nested store count for themselves.
            let stored = if matches!(self.store, Store::Nested(_)) { Width::fixed(4) } else { self.store.width() };
            block.notes.touched_width += self.width_with(stored).sum;
        }
        if let Some(validity) = &mut self.validity {
            validity.resize(chunk.first, 0);
            validity.extend_from_slice(chunk.present);
        }
        self.store.append(cpu, &chunk, block);
        // The call would copy the chunk: see `Store::append`.
        if !self.conversions.is_empty() {
            self.check(chunk, block);
        }
    }

    pub fn check(&self, chunk: Chunk, block: &mut Block) {
        for conversion in &self.conversions {
            if !block.budget.is_exceeded {
                conversion.check(&self.store, chunk, block);
            }
        }
    }

    /// Takes out the rows in `ranges`, which are ascending and disjoint.
    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        if let Some(validity) = &mut self.validity {
            remove_ranges(validity, ranges);
        }
        self.store.remove(ranges);
    }

    /// The array of `rows` rows. The column is empty afterwards.
    pub fn finish(&mut self, rows: usize, zeros: &mut Zeros) -> ArrayRef {
        self.is_touched = false;
        let nulls = self.validity.as_mut().map(|validity| NullBuffer::new(pack_bits(validity, rows, zeros)));
        let array = self.store.finish(rows, nulls.filter(|nulls| nulls.null_count() > 0), zeros);
        self.conversions.iter().fold(array, |array, conversion| conversion.convert(array))
    }
}
