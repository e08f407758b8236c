//! Varints: values, tags and lengths.

use super::{Cpu, Portable, Span};

/// The eight bytes at `at`, with zeros in place of any past the end of `data`.
#[inline(always)]
pub fn word_at(data: &[u8], at: usize) -> u64 {
    #[cold]
    fn near_the_end(data: &[u8], at: usize) -> u64 {
        let rest = data.get(at..).unwrap_or_default();
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match data.get(at..at.wrapping_add(8)).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => near_the_end(data, at),
    }
}

/// The top bit of each byte of `word` that would end a varint.
#[inline(always)]
pub fn stop_bits(word: u64) -> u64 {
    !word & 0x8080_8080_8080_8080
}

/// The varint at `at` and the position after it, which the caller compares with its message's end.
/// It has at most ten bytes, and bits past the 64th are dropped.
#[inline(always)]
pub fn read_varint(cpu: impl Cpu, data: &[u8], at: usize) -> Option<(u64, usize)> {
    let word = word_at(data, at);
    let stops = stop_bits(word);
    if stops != 0 {
        let value = cpu.join_septets(word & (stops ^ (stops - 1)));
        return Some((value, at + stops.trailing_zeros() as usize / 8 + 1));
    }
    let (low, rest) = (cpu.join_septets(word), word_at(data, at + 8));
    if rest & 0x80 == 0 {
        Some((low | (rest & 0x7f) << 56, at + 9))
    } else if rest & 0x8000 == 0 {
        Some((low | (rest & 0x7f) << 56 | rest >> 8 << 63, at + 10))
    } else {
        None
    }
}

/// A tag or a length has at most five bytes, and 32 bits.
#[inline]
fn read_varint32(data: &[u8], at: usize) -> Option<(u32, usize)> {
    let (value, after) = read_varint(Portable, data, at)?;
    (after - at <= 5).then_some((u32::try_from(value).ok()?, after))
}

/// The tag at `at` and the position after it, which the caller compares with its message's end.
#[inline(always)]
pub fn read_tag(data: &[u8], at: usize) -> Option<(u32, usize)> {
    let word = word_at(data, at) as u32;
    if word & 0x80 == 0 {
        Some((word & 0x7f, at + 1))
    } else if word & 0x8000 == 0 {
        Some((word & 0x7f | (word & 0x7f00) >> 1, at + 2))
    } else {
        read_varint32(data, at)
    }
}

/// The bytes that the length at `at` announces, if they stop by `end`.
#[inline(always)]
pub fn read_length(data: &[u8], at: usize, end: usize) -> Option<Span> {
    let word = word_at(data, at) as usize;
    let (length, start) = if word & 0x8080 != 0x8080 {
        // Lengths on both sides of 128 are common in one field, so this doesn't branch on it.
        let more = word >> 7 & 1;
        (word & 0x7f | (word & 0x7f00) >> 1 & more.wrapping_neg(), at + 1 + more)
    } else {
        let (length, start) = read_varint32(data, at)?;
        (length as usize, start)
    };
    (start as u64 + length as u64 <= end as u64).then(|| Span::new(start, start + length))
}

/// Appends `value` in as few bytes as it needs.
#[inline]
pub fn write_varint(out: &mut Vec<u8>, mut value: u64) {
    while value > 0x7f {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// The number of bytes that [`write_varint`] writes.
#[inline]
pub fn varint_len(value: u64) -> usize {
    ((value | 1).ilog2() as usize * 9 + 73) / 64
}

/// The wire form of a `sint32` or `sint64`.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// The value of a `sint32`. High bits are dropped first.
#[inline]
pub fn unzigzag32(bits: u64) -> i32 {
    (bits as u32 >> 1) as i32 ^ -(bits as i32 & 1)
}

/// The value of a `sint64`.
#[inline]
pub fn unzigzag64(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -(bits as i64 & 1)
}
