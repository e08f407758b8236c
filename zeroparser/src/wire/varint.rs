//! Varints: values, tags and lengths.

use super::{Cpu, Portable, Span};

/// The eight bytes at `at`, with zeros in place of any past the end of `data`.
#[inline]
pub fn word_at(data: &[u8], at: usize) -> u64 {
    #[cold]
    fn in_a_tiny_buffer(data: &[u8], at: usize) -> u64 {
        let rest = data.get(at..).unwrap_or_default();
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let Some(last) = data.len().checked_sub(8) else { return in_a_tiny_buffer(data, at) };
    let load = |at: usize| data[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    if at <= last {
        return load(at);
    }
    std::hint::cold_path();
    load(last).unbounded_shr(8 * (at - last).min(8) as u32)
}

/// The top bit of each byte of `word` that would end a varint.
#[inline]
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
#[cold]
fn read_varint32(data: &[u8], at: usize) -> Option<(u32, usize)> {
    let (value, after) = read_varint(Portable, data, at)?;
    (after - at <= 5).then_some((u32::try_from(value).ok()?, after))
}

/// The tag at `at` and the position after it, which the caller compares with its message's end.
#[inline(always)]
pub fn read_tag(data: &[u8], at: usize) -> Option<(u32, usize)> {
    match data.get(at) {
        Some(&low @ ..0x80) => Some((low.into(), at + 1)),
        Some(&low) if let Some(&high @ ..0x80) = data.get(at + 1) => {
            Some((u32::from(low & 0x7f) | u32::from(high) << 7, at + 2))
        }
        _ => read_varint32(data, at),
    }
}

/// The bytes that the length at `at` announces, if they stop by `end`.
#[inline(always)]
pub fn read_length(data: &[u8], at: usize, end: usize) -> Option<Span> {
    let (length, start) = read_tag(data, at)?;
    let length = length as usize;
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
