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
    let (head, len) = (wire::word_at(data, span.start()), span.len());
    let short =
        (u128::from(head) | u128::from(wire::word_at(data, span.start() + 8)) << 64) & !(!0 << (8 * len.min(INLINE)));
    let long = u128::from(head as u32) | (buffer as u128) << 32 | (span.start() as u128) << 64;
    std::hint::select_unpredictable(len <= INLINE, short, long) << 32 | len as u128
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
        let Some(input) = block.shared.filter(|_| self.text.is_none() || spans().all(|span| wire::is_utf8(data, span)))
        else {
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
