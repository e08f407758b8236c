//! The steps that gain from a processor's own instructions, and the choice of them at run time.
//!
//! Algorithms are written once, generic over [`Cpu`].

#[cfg(target_arch = "x86_64")]
mod x86;

use super::{Span, WireType};

/// The bytes that [`Cpu::prefetch`] fetches.
pub const CACHE_LINE: usize = 64;

/// An instruction set. Holding a value proves that the processor has it.
pub trait Cpu: Copy {
    /// Whether [`take_fields`](Self::take_fields) does any work.
    const HAS_VECTORS: bool = false;

    /// Runs `work` compiled for this instruction set. Only code inlined into it gains, which is why
    /// the loops that run inside are `#[inline(always)]`.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;

    /// Joins the low seven bits of each byte of `word`.
    fn join_septets(self, word: u64) -> u64;

    /// The top bit of each of 64 bytes.
    fn top_bits(self, bytes: &[u8; 64]) -> u64;

    /// Decodes the first varints of `run`, whose last byte ends one, into `out`. Returns their count and the position
    /// after them. It stops before any of more than four bytes, and may stop sooner: at once, if the processor would
    /// do this no faster than one at a time.
    #[inline]
    fn short_varints(self, _data: &[u8], run: Span, _out: &mut [u32]) -> (usize, usize) {
        (0, run.start())
    }

    /// Writes the first of `values` to `out` as varints, and anything after them. Returns their count and their bytes.
    /// It stops before any of more than eight bytes, and may stop sooner.
    #[inline]
    fn write_varints(self, _values: &[u64], _out: &mut [u8]) -> (usize, usize) {
        (0, 0)
    }

    /// Takes the `wanted` field from each of the first messages that has it next, and returns how many messages it
    /// asked. It asks none if the processor would do this no faster than one at a time.
    #[inline]
    fn take_fields(self, _wanted: Wanted, _messages: Messages) -> usize {
        0
    }

    /// Hints that the byte at `address`, which need not be valid, will be used soon.
    #[inline]
    fn prefetch(self, _address: *const u8) {}
}

/// A field to look for.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// The bytes of its tag, of which there are one or two.
    pub tag: u16,
    /// Its wire type, which is not that of a group.
    pub wire_type: WireType,
    /// The buffer that holds the messages.
    pub data: &'a [u8],
}

/// Messages that are read side by side. Each slice has an item for each message.
#[derive(Debug)]
pub struct Messages<'a> {
    /// Their spans, of which only the ends count.
    pub spans: &'a [u64],
    /// Where each has been read up to, which is never past its end.
    pub cursors: &'a mut [u32],
    /// Set to the bits of a number or the span of a body, or to zero if the field is not taken.
    pub cells: &'a mut [u64],
    /// Set to 1 if the field is taken, and else to 0.
    pub present: &'a mut [u8],
}

impl Messages<'_> {
    /// Those from index `first` on.
    #[inline]
    pub fn from(&mut self, first: usize) -> Messages<'_> {
        let Self { spans, cursors, cells, present } = self;
        Messages {
            spans: &spans[first..],
            cursors: &mut cursors[first..],
            cells: &mut cells[first..],
            present: &mut present[first..],
        }
    }
}

/// Plain integer arithmetic, for any processor.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Cpu for Portable {
    #[inline]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline]
    fn join_septets(self, word: u64) -> u64 {
        let word = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
        let word = word & 0x0000_3fff_0000_3fff | (word & 0x3fff_0000_3fff_0000) >> 2;
        word & 0x0fff_ffff | word >> 32 << 28
    }

    #[inline]
    fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        bytes.as_chunks::<8>().0.iter().rev().fold(0, |bits, word| {
            let tops = u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
            bits << 8 | tops.wrapping_mul(0x0002_0408_1020_4081) >> 56
        })
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::Accelerated;

/// Other processors have no path of their own.
#[cfg(not(target_arch = "x86_64"))]
pub type Accelerated = Portable;

#[cfg(not(target_arch = "x86_64"))]
impl Portable {
    /// There is nothing faster here.
    pub fn detect() -> Option<Self> {
        None
    }

    /// Nor is there any set to compare.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        std::iter::empty()
    }
}

#[cfg(test)]
mod tests;
