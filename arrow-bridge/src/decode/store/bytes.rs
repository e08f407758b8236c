//! Columns of strings and bytes, copied end to end.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{BinaryType, Utf8Type};
use arrow_array::{ArrayRef, StringArray};
use arrow_buffer::NullBuffer;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu, Damage};

use super::buffers::{Offsets, Values, Zeros, remove_ranges};
use super::unchecked;
use crate::decode::block::{Block, Chunk};

/// How a column of text treats a value that isn't UTF-8.
pub(crate) struct Text {
    pub rule: TextRule,
    pub path: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TextRule {
    /// The record doesn't parse.
    Checked,
    /// The record parses, but the column can't hold it.
    Unchecked,
    Replace,
}

impl Text {
    /// The value at `span` as UTF-8. If there is none, `row` is marked bad and the value is empty.
    pub(super) fn mend<'a>(&self, row: usize, span: Span, block: &mut Block<'a>) -> Cow<'a, [u8]> {
        let value = &block.data[span.range()];
        let Some(at) = wire::find_invalid_utf8(block.data, span) else { return value.into() };
        match self.rule {
            TextRule::Replace => return String::from_utf8_lossy(value).into_owned().into_bytes().into(),
            TextRule::Checked => block.fault(row, Damage::Utf8.at(at).into_error().within(&self.path)),
            TextRule::Unchecked => {
                let cause = "a string is not valid UTF-8; `with_invalid_utf8(replace)` or `with_invalid_utf8(binary)` accepts it";
                block.unrepresentable(row, at, &self.path, cause);
            }
        }
        Cow::default()
    }
}

/// Between calls the offsets end at the length of `values`, and with `text` every value is UTF-8.
pub(crate) struct Bytes {
    offsets: Offsets,
    values: Values<u8>,
    pub(super) text: Option<Text>,
}

impl Bytes {
    /// A Utf8 column with `text`, and a Binary one without.
    pub fn new(text: Option<Text>) -> Self {
        Self { offsets: Offsets::default(), values: Values::default(), text }
    }

    /// A Utf8 column that is filled by `push` alone.
    pub fn of_text() -> Self {
        Self::new(Some(Text { rule: TextRule::Replace, path: String::new() }))
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.values[self.offsets.get(row)]
    }

    /// The bytes of all values.
    pub fn total(&self) -> usize {
        self.values.len()
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: &Chunk, block: &mut Block) {
        self.offsets.resize(chunk.first);
        let start = self.values.len();
        let is_done = cpu.enter(
            #[inline(always)]
            || {
                let lengths = || chunk.cells.iter().map(|&span| Span(span).len());
                let (total, over_16, over_32) = lengths().fold((0, 0, 0), |(total, over_16, over_32), length| {
                    (total + length as u64, over_16 + usize::from(length > 16), over_32 + usize::from(length > 32))
                });
                let total = usize::try_from(total).unwrap_or(usize::MAX);
                if !block.budget.charge(total, start.saturating_add(total)) {
                    return true;
                }
                self.offsets.extend(lengths());
                // The narrowest copy that suits nearly all values touches the fewest lines of the cache.
                let (out, few, fetch) = (&mut *self.values, chunk.cells.len() / 32, block.fetcher(cpu));
                if over_16 <= few {
                    unchecked::gather::<16>(out, block.data, chunk.cells, total, fetch);
                } else if over_32 <= few {
                    unchecked::gather::<32>(out, block.data, chunk.cells, total, fetch);
                } else {
                    unchecked::gather::<64>(out, block.data, chunk.cells, total, fetch);
                }
                self.offsets.fetch_room(cpu, chunk.cells.len());
                self.values.fetch_room(cpu, total);
                self.text.is_none() || self.is_text_from(chunk.first, start)
            },
        );
        if !is_done {
            block.budget.spent -= self.values.len() - start;
            self.offsets.resize(chunk.first);
            self.values.truncate(start);
            self.append_mended(chunk, block);
        }
    }

    /// Values that are UTF-8 when joined are so singly, if none starts inside a character.
    #[inline]
    fn is_text_from(&self, row: usize, start: usize) -> bool {
        let (joined, starts) = (&self.values[start..], self.offsets.from(row));
        let are_short = joined.len() < 64 * starts.len();
        if are_short && joined.iter().fold(0, |any, byte| any | byte) < 0x80 {
            return true;
        }
        simdutf8::basic::from_utf8(joined).is_ok()
            && starts.iter().all(|&start| self.values.get(start as usize).is_none_or(|byte| byte & 0xc0 != 0x80))
    }

    #[cold]
    fn append_mended(&mut self, chunk: &Chunk, block: &mut Block) {
        for (row, &span) in chunk.rows().zip(chunk.cells) {
            let Some(value) = self.text.as_ref().map(|text| text.mend(row, Span(span), block)) else { return };
            self.push(row, &value, block);
        }
    }

    /// Sets `row`, which comes after all rows so far.
    pub fn push(&mut self, row: usize, value: &[u8], block: &mut Block) {
        if block.budget.charge(value.len(), self.values.len().saturating_add(value.len())) {
            self.push_charged(row, value);
        }
    }

    /// Like `push`, for a value that the budget has allowed for.
    pub fn push_charged(&mut self, row: usize, value: &[u8]) {
        assert!(self.text.is_none() || simdutf8::basic::from_utf8(value).is_ok(), "text is pushed to a text column");
        self.offsets.resize(row);
        self.values.truncate(self.offsets.end());
        self.offsets.extend([value.len()].into_iter());
        self.values.extend_from_slice(value);
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        remove_ranges(&mut self.values, &self.offsets.remove(ranges));
    }

    pub fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        let (offsets, values) =
            (self.offsets.finish(rows, zeros), self.values.finish(self.values.len(), zeros).into_inner());
        match self.text {
            Some(_) => Arc::new(unchecked::byte_array::<Utf8Type>(offsets, values, nulls)),
            None => Arc::new(unchecked::byte_array::<BinaryType>(offsets, values, nulls)),
        }
    }
}

/// For each key, the text at that position of `texts`. Null rows are empty.
pub(crate) fn repeat_texts<'a>(
    texts: impl Iterator<Item = &'a str>,
    keys: &[i32],
    nulls: Option<NullBuffer>,
) -> StringArray {
    const WIDTH: usize = 32;
    let mut joined = Vec::new();
    let mut place = |text: &str| {
        joined.extend_from_slice(text.as_bytes());
        Span::new(joined.len() - text.len(), joined.len()).0
    };
    let places: Vec<_> = texts.map(&mut place).collect();
    joined.extend([0; WIDTH]);
    let mut spans: Vec<_> = keys.iter().map(|&key| places[key as usize]).collect();
    if let Some(nulls) = &nulls {
        spans.iter_mut().zip(nulls).for_each(|(span, is_set)| *span *= u64::from(is_set));
    }
    let (mut offsets, mut values) = (Offsets::default(), Vec::new());
    offsets.resize(0);
    offsets.extend(spans.iter().map(|&span| Span(span).len()));
    unchecked::gather::<WIDTH>(&mut values, &joined, &spans, offsets.end(), drop);
    unchecked::byte_array(offsets.finish(keys.len(), &mut Zeros::default()), values.into(), nulls)
}
