//! Operations on plain buffers that every store needs.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, OffsetBuffer, ScalarBuffer};

use super::unchecked;

/// Zero bytes, shared by every column that no record has touched.
#[derive(Default)]
pub(crate) struct Zeros(Buffer);

impl Zeros {
    pub fn values<T: ArrowNativeType>(&mut self, count: usize) -> ScalarBuffer<T> {
        let words = (count * size_of::<T>()).div_ceil(16).max(1);
        if self.0.len() < words * 16 {
            self.0 = Buffer::from_vec(vec![0u128; words]);
        }
        ScalarBuffer::new(self.0.clone(), 0, count)
    }
}

/// Takes a vector, and leaves one with room for a batch like this one.
pub(super) fn take<T>(values: &mut Vec<T>) -> Vec<T> {
    let room = values.len() + values.len() / 8;
    std::mem::replace(values, Vec::with_capacity(room))
}

/// Takes `values`, padded with zeros to `rows`.
pub(super) fn take_values<T: ArrowNativeType>(values: &mut Vec<T>, rows: usize, zeros: &mut Zeros) -> ScalarBuffer<T> {
    if values.is_empty() {
        return zeros.values(rows);
    }
    values.resize(rows, T::default());
    take(values).into()
}

/// Takes bytes of 0 or 1, padded with zeros to `rows`, as bits.
pub(crate) fn pack_bits(bytes: &mut Vec<u8>, rows: usize, zeros: &mut Zeros) -> BooleanBuffer {
    if bytes.is_empty() {
        return BooleanBuffer::new(zeros.values::<u8>(rows.div_ceil(8)).into_inner(), 0, rows);
    }
    bytes.resize(rows.next_multiple_of(8), 0);
    let pack = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let bits: Vec<u8> = bytes.as_chunks().0.iter().map(pack).collect();
    bytes.clear();
    BooleanBuffer::new(bits.into(), 0, rows)
}

/// Takes out `ranges`, which are ascending and disjoint, and may reach past the end.
pub(crate) fn remove_ranges<T: Copy>(values: &mut Vec<T>, ranges: &[Range<usize>]) {
    let len = values.len();
    let mut kept = ranges.first().map_or(len, |range| range.start.min(len));
    for (i, range) in ranges.iter().enumerate() {
        let survivors = range.end.min(len)..ranges.get(i + 1).map_or(len, |next| next.start.min(len));
        values.copy_within(survivors.clone(), kept);
        kept += survivors.len();
    }
    values.truncate(kept);
}

/// Where each row's items start and end. The offsets start at zero, and never fall.
pub(super) struct Offsets(Vec<i32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    /// The number of items.
    #[inline]
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |&end| end as usize)
    }

    /// Adds empty rows, or drops rows, so that there are `rows`.
    #[inline]
    pub fn resize(&mut self, rows: usize) {
        self.0.resize(rows + 1, self.end() as i32);
    }

    /// Adds rows of these lengths.
    #[inline(always)]
    pub fn extend(&mut self, lengths: impl Iterator<Item = usize>) {
        let mut end = self.end() as u64;
        self.0.extend(lengths.map(|length| {
            end += length as u64;
            end as i32
        }));
        assert!(i32::try_from(end).is_ok(), "the budget bounds offsets");
    }

    /// The items of `row`.
    #[inline]
    pub fn get(&self, row: usize) -> Range<usize> {
        match self.0.get(row..row + 2) {
            Some(ends) => ends[0] as usize..ends[1] as usize,
            None => 0..0,
        }
    }

    /// The offsets from the start of `row` on.
    #[inline]
    pub fn from(&self, row: usize) -> &[i32] {
        &self.0[row..]
    }

    /// The row that has `item`.
    pub fn row_of(&self, item: usize) -> usize {
        self.0.partition_point(|&start| start as usize <= item) - 1
    }

    /// Takes out the rows in `ranges`, and returns the ranges of their items.
    pub fn remove(&mut self, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        let (rows, offsets) = (self.0.len() - 1, &mut self.0);
        let start_of = |row: usize| offsets[row.min(rows)] as usize;
        let items: Vec<_> = ranges.iter().map(|range| start_of(range.start)..start_of(range.end)).collect();
        let mut gone = 0;
        for (i, range) in ranges.iter().enumerate() {
            gone += items[i].len() as i32;
            let survivors = range.end.min(rows)..ranges.get(i + 1).map_or(rows, |next| next.start.min(rows));
            offsets[1..][survivors].iter_mut().for_each(|end| *end -= gone);
        }
        let ends: Vec<_> = ranges.iter().map(|range| range.start + 1..range.end.saturating_add(1)).collect();
        remove_ranges(offsets, &ends);
        items
    }

    /// Forgets single `items`, which are ascending, of rows from `first` on.
    pub fn forget(&mut self, first: usize, items: &[usize]) {
        let mut gone = 0;
        for end in &mut self.0[first + 1..] {
            gone += items[gone..].iter().take_while(|&&item| item < *end as usize).count();
            *end -= gone as i32;
        }
    }

    pub fn finish(&mut self, rows: usize, zeros: &mut Zeros) -> OffsetBuffer<i32> {
        if self.end() == 0 {
            self.0.truncate(1);
            return unchecked::offsets(zeros.values(rows + 1));
        }
        self.resize(rows);
        let offsets = take(&mut self.0);
        self.0.push(0);
        unchecked::offsets(offsets.into())
    }
}
