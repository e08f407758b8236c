//! Which rows of an array to write.
//!
//! Writers are given only rows that reach the output, so whatever lies under a null or outside a slice
//! is never a fault, and a sparse column costs little.

use std::ops::Range;

use arrow_array::{ArrayRef, downcast_dictionary_array, downcast_run_array};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::DataType;

/// Indexes into an array. A position within them is called a slot.
#[derive(Clone, Copy)]
pub(super) enum Rows<'a> {
    Range { start: usize, len: usize },
    Picked(&'a [usize]),
}

impl From<Range<usize>> for Rows<'_> {
    fn from(range: Range<usize>) -> Self {
        Self::Range { start: range.start, len: range.len() }
    }
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Range { len, .. } => len,
            Self::Picked(rows) => rows.len(),
        }
    }

    #[inline]
    pub fn get(self, slot: usize) -> usize {
        match self {
            Self::Range { start, .. } => start + slot,
            Self::Picked(rows) => rows[slot],
        }
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> + Clone + 'a {
        (0..self.len()).map(move |slot| self.get(slot))
    }

    /// At most `most` of the rows, from slot `first` on.
    pub fn part(self, first: usize, most: usize) -> Self {
        let len = most.min(self.len() - first);
        match self {
            Self::Range { start, .. } => Self::Range { start: start + first, len },
            Self::Picked(rows) => Self::Picked(&rows[first..][..len]),
        }
    }

    /// Converts the value of each row.
    #[inline]
    pub fn gather<T: Copy, U>(self, values: &[T], convert: impl Fn(T) -> U) -> Vec<U> {
        match self {
            Self::Range { start, len } => values[start..][..len].iter().map(|&value| convert(value)).collect(),
            Self::Picked(rows) => rows.iter().map(|&row| convert(values[row])).collect(),
        }
    }
}

/// The type of the values behind any dictionary or run-end encoding.
pub(super) fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        plain => plain,
    }
}

/// The values that some rows of a column hold, nulls left out.
pub(super) struct Present<'a> {
    /// The column, or the values behind its encoding.
    pub array: &'a ArrayRef,
    asked: Rows<'a>,
    /// Unless every row that was asked for stands for itself.
    picked: Option<Picked>,
}

#[derive(Default)]
struct Picked {
    slots: Vec<usize>,
    rows: Vec<usize>,
}

impl<'a> Present<'a> {
    pub fn new(array: &'a ArrayRef, asked: Rows<'a>) -> Self {
        let mut present = Self { array, asked, picked: None };
        loop {
            let array = present.array.as_ref();
            if let Some(nulls) = array.nulls() {
                present.drop_nulls(nulls);
            }
            let rows = present.rows();
            let (values, rows) = match array.data_type() {
                DataType::Dictionary(..) => downcast_dictionary_array! {
                    array => (array.values(), rows.gather(array.keys().values(), |key| key.as_usize())),
                    _ => unreachable!("the type is a dictionary"),
                },
                DataType::RunEndEncoded(..) => downcast_run_array! {
                    array => (array.values(), rows.iter().map(|row| array.get_physical_index(row)).collect()),
                    _ => unreachable!("the type is run-end encoded"),
                },
                DataType::Null => return Self { picked: Some(Picked::default()), ..present },
                _ => return present,
            };
            let slots = present.picked.map_or_else(|| (0..asked.len()).collect(), |picked| picked.slots);
            present = Self { array: values, asked, picked: Some(Picked { slots, rows }) };
        }
    }

    fn drop_nulls(&mut self, nulls: &NullBuffer) {
        if nulls.null_count() == 0 {
            return;
        }
        let mut picked = Picked::default();
        match self.rows() {
            _ if nulls.null_count() == nulls.len() => {}
            Rows::Range { start, len } => {
                picked.slots.reserve(len);
                for (chunk, mut bits) in nulls.inner().slice(start, len).bit_chunks().iter_padded().enumerate() {
                    picked.slots.extend((0..bits.count_ones()).map(|_| {
                        let slot = chunk * 64 + bits.trailing_zeros() as usize;
                        bits &= bits - 1;
                        slot
                    }));
                }
                picked.rows = picked.slots.iter().map(|slot| start + slot).collect();
            }
            Rows::Picked(rows) => {
                let valid = self.slots().iter().zip(rows).filter(|(_, row)| nulls.is_valid(**row));
                (picked.slots, picked.rows) = valid.map(|(slot, row)| (slot, *row)).unzip();
            }
        }
        if picked.rows.len() < self.rows().len() {
            self.picked = Some(picked);
        }
    }

    /// Where the values are in [`array`](Self::array).
    pub fn rows(&self) -> Rows<'_> {
        self.picked.as_ref().map_or(self.asked, |picked| Rows::Picked(&picked.rows))
    }

    /// Which of the rows that were asked for they belong to, ascending.
    pub fn slots(&self) -> Rows<'_> {
        self.picked.as_ref().map_or(Rows::from(0..self.asked.len()), |picked| Rows::Picked(&picked.slots))
    }
}

/// The slots below `count` that the ascending `slots` lack.
pub(super) fn absent(slots: Rows<'_>, count: usize) -> impl Iterator<Item = usize> + '_ {
    let mut present = slots.iter().peekable();
    let count = if slots.len() == count { 0 } else { count };
    (0..count).filter(move |slot| present.next_if_eq(slot).is_none())
}
