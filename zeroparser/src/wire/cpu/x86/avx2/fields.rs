//! Reading a field of each of eight messages at once.
//!
//! Each message has a 32-bit lane, and its bytes are spread over several vectors, a quad of four to each.

use std::arch::x86_64::*;

use super::super::{in_groups, last_cursor, load_field};
use super::{from_lanes, join_septets, to_lanes};
use crate::wire::{Messages, Wanted, WireType};

/// One value of each of eight messages.
struct Values {
    /// The halves of their cells.
    low: __m256i,
    high: __m256i,
    /// Their lengths on the wire, without the tag.
    len: __m256i,
    /// All ones where the value is longer than what was read.
    is_long: __m256i,
}

/// See [`Cpu::take_fields`](crate::wire::Cpu::take_fields).
#[target_feature(enable = "avx2,bmi2")]
pub fn take_fields(wanted: Wanted, mut messages: Messages) -> usize {
    let zero = _mm256_setzero_si256();
    let fixed = |low, high, len| Values { low, high, len: _mm256_set1_epi32(len), is_long: zero };
    match wanted.wire_type {
        WireType::Fixed32 => take_each(wanted, messages, |quads, _| fixed(quads[0], zero, 4)),
        WireType::Fixed64 => take_each(wanted, messages, |quads, _| fixed(quads[0], quads[1], 8)),
        WireType::Length => take_each(wanted, messages, |quads, start| bodies(quads, start)),
        // Each loop goes on until a varint is too long for it.
        WireType::Varint => {
            let mut done = take_each(wanted, messages.from(0), |quads, _| varints::<1>(quads));
            done += take_each(wanted, messages.from(done), |quads, _| varints::<2>(quads));
            done + take_each(wanted, messages.from(done), |quads, _| varints::<3>(quads))
        }
        WireType::StartGroup | WireType::EndGroup => 0,
    }
}

/// `read` gets the bytes after the tags, and their positions. This stops at a long value, and near the buffer's end.
#[inline]
#[target_feature(enable = "avx2,bmi2")]
fn take_each(wanted: Wanted, messages: Messages, read: impl Fn([__m256i; 3], __m256i) -> Values) -> usize {
    let (tag_len, tag_apart) = match wanted.tag {
        ..0x80 => (1, _mm_setr_epi8(0, -1, -1, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -1, -1)),
        _ => (2, _mm_setr_epi8(0, 1, -1, -1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, -1, -1)),
    };
    let (tag, tag_len) = (_mm256_set1_epi32(wanted.tag.into()), _mm256_set1_epi32(tag_len));
    let mut done = 0;
    for ((spans, cursors), (cells, present)) in in_groups::<8>(messages) {
        let Some(rows) = load(wanted.data, cursors) else { break };
        let [tags, quads @ ..] =
            transpose(rows.map(|rows| _mm256_shuffle_epi8(rows, _mm256_broadcastsi128_si256(tag_apart))));
        let at = to_lanes(*cursors);
        let (is_tagged, values) = (_mm256_cmpeq_epi32(tags, tag), read(quads, _mm256_add_epi32(at, tag_len)));
        if bits(_mm256_and_si256(is_tagged, values.is_long)) != 0 {
            break;
        }
        let (len, room) =
            (_mm256_add_epi32(tag_len, values.len), _mm256_sub_epi32(to_lanes(spans.map(|span| span as u32)), at));
        let is_taken = _mm256_and_si256(is_tagged, is_at_most(len, room));
        let taken = |lanes| _mm256_and_si256(lanes, is_taken);
        *cursors = from_lanes(_mm256_add_epi32(at, taken(len)));
        *cells = join_halves(taken(values.low), taken(values.high));
        *present = _pdep_u64(bits(is_taken).into(), 0x0101_0101_0101_0101).to_le_bytes();
        done += 8;
    }
    done
}

/// The bytes at each cursor, unless one is near the end. Each vector has a row, and then the fourth after it.
#[inline]
#[target_feature(enable = "avx2")]
fn load(data: &[u8], cursors: &[u32; 8]) -> Option<[__m256i; 4]> {
    let last = last_cursor(data)?;
    if bits(is_at_most(to_lanes(*cursors), _mm256_set1_epi32(last as i32))) != u8::MAX {
        return None;
    }
    // SAFETY: no cursor is past `last`.
    let row = |row: usize| unsafe { load_field(data, &cursors[row]) };
    let pair = |first| _mm256_setr_m128i(row(first), row(first + 4));
    Some([pair(0), pair(1), pair(2), pair(3)])
}

/// Turns rows of four lanes into columns, in each half of the vectors.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (front_ab, front_cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
    let (back_ab, back_cd) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(front_ab, front_cd),
        _mm256_unpackhi_epi64(front_ab, front_cd),
        _mm256_unpacklo_epi64(back_ab, back_cd),
        _mm256_unpackhi_epi64(back_ab, back_cd),
    ]
}

/// The varints that end within the first `QUADS` of `quads`. Of the third, only two bytes count.
#[inline]
#[target_feature(enable = "avx2")]
fn varints<const QUADS: usize>(quads: [__m256i; 3]) -> Values {
    let (zero, ones) = (_mm256_setzero_si256(), _mm256_set1_epi8(1));
    let (mut parts, mut counts, mut is_long) = ([zero; 3], zero, _mm256_set1_epi8(-1));
    for index in 0..QUADS {
        let tops = _mm256_set1_epi32(if index < 2 { 0x8080_8080_u32.cast_signed() } else { 0x8080 });
        let stops = _mm256_andnot_si256(quads[index], tops);
        let own = _mm256_and_si256(_mm256_sub_epi32(stops, _mm256_set1_epi32(1)), is_long);
        parts[index] = join_septets(_mm256_and_si256(quads[index], own));
        counts = _mm256_add_epi8(counts, _mm256_and_si256(own, ones));
        is_long = _mm256_and_si256(is_long, _mm256_cmpeq_epi32(stops, zero));
    }
    Values {
        low: _mm256_or_si256(parts[0], _mm256_slli_epi32::<28>(parts[1])),
        high: _mm256_or_si256(_mm256_srli_epi32::<4>(parts[1]), _mm256_slli_epi32::<24>(parts[2])),
        len: _mm256_madd_epi16(_mm256_maddubs_epi16(ones, counts), _mm256_set1_epi16(1)),
        is_long,
    }
}

/// The spans that the lengths at `start` announce, if those have at most four bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn bodies(quads: [__m256i; 3], start: __m256i) -> Values {
    let lengths = varints::<1>(quads);
    let len = _mm256_add_epi32(lengths.len, lengths.low);
    Values { low: _mm256_add_epi32(start, len), high: _mm256_add_epi32(start, lengths.len), len, ..lengths }
}

#[inline]
#[target_feature(enable = "avx2")]
fn join_halves(low: __m256i, high: __m256i) -> [u64; 8] {
    let (low, high) = (_mm256_permute4x64_epi64::<0b11_01_10_00>(low), _mm256_permute4x64_epi64::<0b11_01_10_00>(high));
    // SAFETY: these are plain integers of one size.
    unsafe { std::mem::transmute([_mm256_unpacklo_epi32(low, high), _mm256_unpackhi_epi32(low, high)]) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_at_most(small: __m256i, large: __m256i) -> __m256i {
    _mm256_cmpeq_epi32(_mm256_min_epu32(small, large), small)
}

/// A bit for each lane of `mask`.
#[inline]
#[target_feature(enable = "avx2")]
fn bits(mask: __m256i) -> u8 {
    _mm256_movemask_ps(_mm256_castsi256_ps(mask)) as u8
}
