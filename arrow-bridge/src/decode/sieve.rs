//! A quick look at a record, which tells that no column will find fault with it.
//!
//! A sieve may doubt a good record, which only costs time. It must never pass a bad one.

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Portable, TagTable, WireType};

/// What a column asks of a value, beyond being well formed.
pub(crate) enum Demand {
    Nothing,
    Text,
    Message(Sieve),
    /// Only decoding tells whether the column takes it.
    Doubt,
}

/// What to do with the value under one tag.
#[derive(Clone, Copy, Default)]
pub(crate) enum Test {
    #[default]
    Unknown,
    Pass,
    Doubt,
    /// A varint that is less than this.
    Below(u64),
    Text,
    Packed(WireType),
    /// A message for the inner sieve of this index.
    Message(usize),
}

/// The tests for one table's messages.
pub(crate) struct Sieve {
    pub tests: TagTable<Test>,
    pub inner: Vec<Sieve>,
    pub passes_unknown: bool,
    /// Whether some field, at any depth, has no column and so is not looked into.
    pub is_partial: bool,
}

impl Sieve {
    /// Whether the message at `span` is sure to be good.
    #[inline]
    pub fn passes(&self, data: &[u8], span: Span) -> bool {
        let (mut at, end) = (span.start(), span.end());
        while at < end {
            let Some(after) = self.simple_field(data, at) else { return self.rest_passes(data, at, end) };
            at = after;
        }
        at == end
    }

    /// Does what `field` does for a small tag with a number or with short text, in few enough steps for tiny records.
    #[inline]
    fn simple_field(&self, data: &[u8], at: usize) -> Option<usize> {
        let tag = data.get(at).copied().filter(|&tag| tag < 0x80)?;
        let test = self.tests.indexed().get(usize::from(tag))?;
        match (tag & 7, test) {
            (0, Test::Pass) => Some(wire::read_varint(Portable, data, at + 1)?.1),
            (1, Test::Pass) => Some(at + 9),
            (5, Test::Pass) => Some(at + 5),
            (_, Test::Text) => {
                let [len @ ..=16, text @ ..] = data[at + 1..].first_chunk::<17>()? else { return None };
                let high = (u128::from_le_bytes(*text) & u128::from_le_bytes([0x80; 16])).trailing_zeros();
                (high >= 8 * u32::from(*len)).then_some(at + 2 + usize::from(*len))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn rest_passes(&self, data: &[u8], mut at: usize, end: usize) -> bool {
        while at < end {
            let Some(after) = self.field(data, at, end) else { return false };
            at = after;
        }
        at == end
    }

    /// The position after the field at `at`, if it passes.
    #[inline]
    fn field(&self, data: &[u8], at: usize, end: usize) -> Option<usize> {
        let (tag, start) = wire::read_tag(data, at)?;
        let test = self.tests.get(tag);
        let is_plain =
            || matches!(test, Test::Pass) || matches!(test, Test::Unknown) && self.passes_unknown && tag >= 8;
        let (passes, after) = if tag & 7 == WireType::Length as u32 {
            let body = wire::read_length(data, start, end)?;
            let passes = match test {
                Test::Text => wire::is_utf8(data, body),
                Test::Message(index) => self.inner[index].passes(data, body),
                Test::Packed(element) => wire::check_packed(data, body, element).is_ok(),
                _ => is_plain(),
            };
            (passes, body.end())
        } else if tag & 7 == WireType::Varint as u32 {
            let varint = || wire::read_varint(Portable, data, start);
            match test {
                Test::Below(limit) => varint().map(|(value, after)| (value < limit, after))?,
                _ => (is_plain(), varint()?.1),
            }
        } else if tag & 7 == WireType::Fixed64 as u32 {
            (is_plain(), start + 8)
        } else {
            (is_plain() && tag & 7 == WireType::Fixed32 as u32, start + 4)
        };
        passes.then_some(after)
    }
}
