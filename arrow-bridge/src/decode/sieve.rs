//! A quick look at a record, which tells that no column will find fault with it.
//!
//! A sieve may doubt a good record, which only costs time. It must never pass a bad one.

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Portable, TagTable, WireType};

/// The top bits of up to sixteen bytes.
static TOP_BITS: [u128; 17] = {
    let (mut bits, mut len) = ([0; 17], 1);
    while len <= 16 {
        (bits[len], len) = (bits[len - 1] << 8 | 0x80, len + 1);
    }
    bits
};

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

/// What a field's first byte tells, if that is the whole tag of a number that passes or of text.
#[derive(Clone, Copy, PartialEq)]
enum Simple {
    No,
    Varint,
    Text,
    Fixed32 = 4,
    Fixed64 = 8,
}

/// The test for each tag.
pub(crate) struct Tests {
    by_tag: TagTable<Test>,
    by_first_byte: Box<[Simple; 256]>,
}

impl Tests {
    pub fn new(tests: Vec<(u32, Test)>) -> Self {
        let mut by_first_byte = Box::new([Simple::No; 256]);
        for &(tag, test) in tests.iter().filter(|(tag, _)| *tag < 0x80) {
            by_first_byte[tag as usize] = match test {
                Test::Pass if tag & 7 == WireType::Varint as u32 => Simple::Varint,
                Test::Pass if tag & 7 == WireType::Fixed32 as u32 => Simple::Fixed32,
                Test::Pass if tag & 7 == WireType::Fixed64 as u32 => Simple::Fixed64,
                Test::Text if tag & 7 == WireType::Length as u32 => Simple::Text,
                _ => Simple::No,
            };
        }
        Self { by_tag: TagTable::new(tests), by_first_byte }
    }
}

/// The tests for one table's messages.
pub(crate) struct Sieve {
    pub tests: Tests,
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
        let simple = self.tests.by_first_byte[usize::from(*data.get(at)?)];
        if simple == Simple::Varint {
            Some(wire::read_varint(Portable, data, at + 1)?.1)
        } else if simple == Simple::Text {
            let [_, len @ ..=16, text @ ..] = data[at..].first_chunk::<18>()? else { return None };
            let high = u128::from_le_bytes(*text) & TOP_BITS[usize::from(*len)];
            (high == 0).then_some(at + 2 + usize::from(*len))
        } else {
            (simple != Simple::No).then_some(at + 1 + simple as usize)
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
        let test = self.tests.by_tag.get(tag);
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
