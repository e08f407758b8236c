//! Columns of strings and bytes that point into the input.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::{BinaryViewType, StringViewType};
use arrow_buffer::{Buffer, NullBuffer, ToByteSlice};
use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu};

use super::buffers::{Values, Zeros, remove_ranges};
use super::bytes::Text;
use super::unchecked;
use crate::decode::block::{Block, Chunk, MAX_OFFSET};

/// A value of up to this many bytes stands in its view.
const INLINE: usize = 12;

/// Every view lies within the buffer that it names, and with `text` its bytes there are UTF-8.
/// Both are checked here, whatever spans the table hands in.
pub(crate) struct Views {
    views: Values<u128>,
    /// Buffer 0: values that were mended, or whose input can't be shared.
    own: Vec<u8>,
    /// The buffers after it.
    inputs: Vec<Buffer>,
    pub(super) text: Option<Text>,
}

/// The view of `span` in the buffer `data`, whose index is `buffer`. It checks nothing.
#[inline]
fn view(data: &[u8], span: Span, buffer: usize) -> u128 {
    /// From index `INLINE - n`, `n` full bytes and then zeros.
    const KEEP: [u8; 2 * INLINE + 4] =
        *b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let (start, len) = (span.start(), span.len());
    let kept =
        |offset: usize| wire::word_at(data, start + offset) & wire::word_at(&KEEP, INLINE - len.min(INLINE) + offset);
    let tail = std::hint::select_unpredictable(len <= INLINE, kept(4), buffer as u64 | (start as u64) << 32);
    u128::from(len as u64 | kept(0) << 32) | u128::from(tail) << 64
}

/// A view's length and, unless it is inline, its buffer's index and its start there.
fn parts(view: u128) -> (usize, usize, usize) {
    (view as u32 as usize, (view >> 64) as u32 as usize, (view >> 96) as usize)
}

/// The total length of `spans`, if each is a range of `data` that a view can name.
#[inline]
fn length_within(data: &[u8], spans: &[u64]) -> Option<usize> {
    let (size, mut total, mut are_within) = (data.len().min(MAX_OFFSET), 0u64, true);
    for &span in spans {
        let (start, end) = (Span(span).start(), Span(span).end());
        are_within &= (start <= end) & (end <= size);
        total = total.wrapping_add(end.wrapping_sub(start) as u64);
    }
    are_within.then(|| usize::try_from(total).unwrap_or(usize::MAX))
}

impl Views {
    pub fn new(text: Option<Text>) -> Self {
        Self { views: Values::default(), own: Vec::new(), inputs: Vec::new(), text }
    }

    pub fn get(&self, row: usize) -> &[u8] {
        let Some(view) = self.views.get(row) else { return &[] };
        let (len, buffer, start) = parts(*view);
        match buffer.checked_sub(1) {
            _ if len <= INLINE => &view.to_byte_slice()[4..][..len],
            Some(input) => &self.inputs[input][start..][..len],
            None => &self.own[start..][..len],
        }
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        self.views.resize(chunk.first, 0);
        let spans = || chunk.cells.iter().map(|&span| Span(span));
        let is_text = |input: &[u8]| {
            let (fetch, mut is_text) = (block.fetcher(cpu), true);
            for span in spans() {
                if span.len() > 64 {
                    fetch(span);
                }
                is_text &= wire::is_utf8(input, span);
            }
            is_text
        };
        let Some(input) = block.shared.filter(|input| self.text.is_none() || cpu.enter(|| is_text(input))) else {
            return self.append_copies(chunk, block);
        };
        let total = cpu.enter(
            #[inline(always)]
            || length_within(input, chunk.cells),
        );
        if block.budget.charge(total.expect("spans lie within the input"), 0) {
            if !self.inputs.last().is_some_and(|last| last.ptr_eq(input)) {
                self.inputs.push(input.clone());
            }
            let buffer = self.inputs.len();
            cpu.enter(
                #[inline(always)]
                || self.views.extend(spans().map(|span| view(input, span, buffer))),
            );
        }
    }

    fn append_copies(&mut self, chunk: Chunk, block: &mut Block) {
        for (row, &span) in chunk.rows().zip(chunk.cells) {
            let value = match &self.text {
                Some(text) => text.mend(row, Span(span), block),
                None => block.data[Span(span).range()].into(),
            };
            let start = self.own.len();
            if !block.budget.charge(value.len(), start.saturating_add(value.len())) {
                return;
            }
            self.own.extend_from_slice(&value);
            self.views.push(view(&self.own, Span::new(start, self.own.len()), 0));
            if value.len() <= INLINE {
                self.own.truncate(start);
            }
        }
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        // The budget forgets rows that are rolled back, so their copies must go too. Copies are in the order of rows.
        let tail =
            ranges.last().filter(|last| last.end >= self.views.len()).and_then(|last| self.views.get(last.start..));
        let mut removed = tail.unwrap_or_default().iter().map(|&view| parts(view));
        if let Some((.., start)) = removed.find(|&(len, buffer, _)| len > INLINE && buffer == 0) {
            self.own.truncate(start);
        }
        remove_ranges(&mut self.views, ranges);
        if self.views.is_empty() {
            self.own.clear();
            self.inputs.clear();
        }
    }

    pub fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        let views = self.views.finish(rows, zeros);
        let buffers = [std::mem::take(&mut self.own).into()].into_iter().chain(self.inputs.drain(..)).collect();
        match self.text {
            Some(_) => Arc::new(unchecked::view_array::<StringViewType>(views, buffers, nulls)),
            None => Arc::new(unchecked::view_array::<BinaryViewType>(views, buffers, nulls)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_outside_the_buffer_gets_no_view() {
        let (data, span) = ([0; 20], |start, end| Span::new(start, end).0);
        assert_eq!(length_within(&data, &[span(0, 20), span(20, 20), span(3, 5)]), Some(22));
        assert_eq!(length_within(&data, &[span(0, 1), span(2, 21)]), None);
        let backwards = span(3, 5).rotate_left(32);
        assert_eq!(length_within(&data, &[backwards]), None);
    }
}
