//! Operations on plain buffers that every store needs.

use std::ops::{Deref, DerefMut, Range};

use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, OffsetBuffer, ScalarBuffer};

use zeroparser::internal::wire::Cpu;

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

/// A vector that becomes an array's buffer, and takes its memory back if the array has been dropped
/// by the time that it is next written. Fresh memory can cost more in page faults than decoding does.
#[derive(Default)]
pub(super) struct Values<T> {
    values: Vec<T>,
    lent: Option<Buffer>,
}

impl<T: ArrowNativeType> Values<T> {
    /// Takes the values, padded with zeros to `len`.
    pub fn finish(&mut self, len: usize, zeros: &mut Zeros) -> ScalarBuffer<T> {
        if self.is_empty() {
            return zeros.values(len);
        }
        self.values.resize(len, T::default());
        self.lent.insert(std::mem::take(&mut self.values).into()).clone().into()
    }

    /// Fetches the room for `count` more values. A wide table writes to too many places at once for
    /// the processor to foresee them.
    #[inline]
    pub fn fetch_room(&self, cpu: impl Cpu, count: usize) {
        const MOST: usize = 4096;
        let end: *const u8 = self.values.as_ptr_range().end.cast();
        (0..MOST.min(count * size_of::<T>()))
            .step_by(64)
            .for_each(|offset| cpu.prefetch(end.wrapping_add(offset + 63)));
    }

    #[cold]
    fn reclaim(&mut self) {
        let Some(lent) = self.lent.take() else { return };
        let room = lent.len() / size_of::<T>() / 8 * 9;
        self.values = match lent.into_vec() {
            // One large batch must not set the size of all later ones.
            Ok(values) if values.capacity() <= 4 * room => values,
            _ => Vec::with_capacity(room),
        };
        self.values.clear();
    }
}

impl<T> Deref for Values<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.values
    }
}

impl<T: ArrowNativeType> DerefMut for Values<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        if self.lent.is_some() {
            self.reclaim();
        }
        &mut self.values
    }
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
/// With no rows there may be none.
#[derive(Default)]
pub(crate) struct Offsets(Values<i32>);

impl Offsets {
    /// The number of items.
    #[inline]
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |&end| end as usize)
    }

    /// Adds empty rows, or drops rows, so that there are `rows`.
    #[inline]
    pub fn resize(&mut self, rows: usize) {
        let end = self.end() as i32;
        self.0.resize(rows + 1, end);
    }

    /// Adds rows of these lengths, after a `resize`.
    #[inline(always)]
    pub fn extend(&mut self, lengths: impl Iterator<Item = usize>) {
        let mut end = self.end() as u64;
        self.0.extend(lengths.map(|length| {
            end += length as u64;
            end as i32
        }));
        assert!(i32::try_from(end).is_ok(), "the budget bounds offsets");
    }

    #[inline]
    pub fn fetch_room(&self, cpu: impl Cpu, rows: usize) {
        self.0.fetch_room(cpu, rows);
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
        let Some(rows) = self.0.len().checked_sub(1) else { return Vec::new() };
        let offsets = &mut *self.0;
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
            self.0.values.clear();
            return unchecked::offsets(zeros.values(rows + 1));
        }
        self.resize(rows);
        unchecked::offsets(self.0.finish(rows + 1, zeros))
    }
}
