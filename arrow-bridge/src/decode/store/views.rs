//! Columns of strings and bytes that point into the input.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::{BinaryViewType, StringViewType};
use arrow_buffer::{Buffer, NullBuffer, ToByteSlice};
use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu};

use super::buffers::{Values, Zeros, remove_ranges};
use super::{Text, unchecked};
use crate::decode::block::{Block, Chunk};

/// A value of up to this many bytes stands in its view.
const INLINE: usize = 12;

/// Every view is made from a slice of the buffer that it names, and with `text` every value is UTF-8.
pub(crate) struct Views {
    views: Values<u128>,
    /// Buffer 0: values that were mended, or whose input can't be shared.
    own: Vec<u8>,
    /// The buffers after it.
    inputs: Vec<Buffer>,
    text: Option<Text>,
}

/// The view of `span` in the buffer `data`, whose index is `buffer`.
#[inline(always)]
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

impl Views {
    pub fn new(text: Option<Text>) -> Self {
        Self { views: Values::default(), own: Vec::new(), inputs: Vec::new(), text }
    }

    pub fn get(&self, row: usize) -> &[u8] {
        let Some(view) = self.views.get(row) else { return &[] };
        let (len, buffer, start) = (*view as u32 as usize, (view >> 64) as u32 as usize, (view >> 96) as usize);
        match buffer.checked_sub(1) {
            _ if len <= INLINE => &view.to_byte_slice()[4..][..len],
            Some(input) => &self.inputs[input][start..][..len],
            None => &self.own[start..][..len],
        }
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        self.views.resize(chunk.first, 0);
        let (data, spans) = (block.data, || chunk.cells.iter().map(|&span| Span(span)));
        let is_text = || {
            let (fetch, mut is_text) = (block.fetcher(cpu), true);
            for span in spans() {
                if span.len() > 64 {
                    fetch(span);
                }
                is_text &= wire::is_utf8(data, span);
            }
            is_text
        };
        let Some(input) = block.shared.filter(|_| self.text.is_none() || cpu.enter(is_text)) else {
            return self.append_copies(chunk, block);
        };
        if block.budget.charge(spans().fold(0, |total, span| span.len().saturating_add(total)), 0) {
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
        }
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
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
