//! The rules of the wire format, each written once.
//!
//! Readers take a whole buffer and positions in it. They may look at bytes past the end of the
//! message that they read, which makes wide loads possible, but never past the end of the buffer.

mod cpu;
pub(crate) mod envelope;
mod field;
mod packed;
mod tags;
mod text;
mod varint;

use std::ops::Range;

pub use cpu::{Accelerated, CACHE_LINE, Cpu, Messages, Portable, Wanted};
pub use field::{Damage, Flaw, RawField, RawFields, message_set_item, read_field, read_group};
pub use packed::{Unpacker, Varints, check_packed};
pub use tags::TagTable;
pub use text::{find_invalid_utf8, is_utf8};
pub use varint::{
    read_length, read_tag, read_varint, stop_bits, unzigzag32, unzigzag64, varint_len, word_at, write_varint, zigzag,
};

/// Levels of nesting below the root that Google's runtimes accept.
pub const DEFAULT_MAX_DEPTH: usize = 100;
/// No setting allows more levels than this, so that recursion fits a thread's stack.
pub const DEEPEST: usize = 500;
/// The largest message that Google's runtimes accept.
pub const LARGEST_RECORD: usize = i32::MAX as usize;

/// The low three bits of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireType {
    /// A varint.
    Varint = 0,
    /// Eight bytes.
    Fixed64 = 1,
    /// A length and that many bytes.
    Length = 2,
    /// Fields, up to the matching end tag.
    StartGroup = 3,
    /// The end of a group.
    EndGroup = 4,
    /// Four bytes.
    Fixed32 = 5,
}

impl WireType {
    /// The tag of field `number` with this wire type.
    #[inline]
    pub const fn tag(self, number: u32) -> u32 {
        number << 3 | self as u32
    }
}

/// A range of a buffer of less than 4 GiB, in one word. Spans order by their start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub u64);

impl Span {
    /// The range `start..end`.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        debug_assert!(start <= end && u32::try_from(end).is_ok());
        Self((start as u64) << 32 | end as u64)
    }

    /// The first position.
    #[inline]
    pub fn start(self) -> usize {
        (self.0 >> 32) as usize
    }

    /// The position after the last.
    #[inline]
    pub fn end(self) -> usize {
        self.0 as u32 as usize
    }

    /// The number of positions.
    #[inline]
    pub fn len(self) -> usize {
        self.end() - self.start()
    }

    /// Whether it has no positions.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start() == self.end()
    }

    /// The span as a range.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }
}
