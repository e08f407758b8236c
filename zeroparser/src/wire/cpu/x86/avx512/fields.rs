//! Reading a field of each of sixteen messages at once, by the method that AVX2 uses for eight.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use super::super::{in_groups, last_cursor, load_field};
use super::{from_lanes, join_septets, to_lanes};
use crate::wire::{Messages, Wanted, WireType};

/// One value of each of sixteen messages.
struct Values {
    /// The halves of their cells.
    low: __m512i,
    high: __m512i,
    /// Their lengths on the wire, without the tag.
    len: __m512i,
    /// Set where the value is longer than what was read.
    is_long: __mmask16,
}

/// See [`Cpu::take_fields`](crate::wire::Cpu::take_fields).
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,avx512vpopcntdq")]
pub fn take_fields(wanted: Wanted, mut messages: Messages) -> usize {
    let fixed = |low, high, len| Values { low, high, len: _mm512_set1_epi32(len), is_long: 0 };
    match wanted.wire_type {
        WireType::Fixed32 => take_each(wanted, messages, |quads, _| fixed(quads[0], _mm512_setzero_si512(), 4)),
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
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,avx512vpopcntdq")]
fn take_each(wanted: Wanted, messages: Messages, read: impl Fn([__m512i; 3], __m512i) -> Values) -> usize {
    let tag_len = if wanted.tag < 0x80 { 1 } else { 2 };
    let [tag, tag_mask, tag_bits, tag_len] =
        [wanted.tag.into(), (1 << (8 * tag_len)) - 1, 8 * tag_len, tag_len].map(|value| _mm512_set1_epi32(value));
    let mut done = 0;
    for ((spans, cursors), (cells, present)) in in_groups::<16>(messages) {
        let Some(rows) = load(wanted.data, cursors) else { break };
        let [a, b, c, d] = transpose(rows);
        let after_tag = |low, high| _mm512_shrdv_epi32(low, high, tag_bits);
        let at = to_lanes(*cursors);
        let values = read([after_tag(a, b), after_tag(b, c), after_tag(c, d)], _mm512_add_epi32(at, tag_len));
        let is_tagged = _mm512_cmpeq_epi32_mask(_mm512_and_si512(a, tag_mask), tag);
        if is_tagged & values.is_long != 0 {
            break;
        }
        let (len, room) =
            (_mm512_add_epi32(tag_len, values.len), _mm512_sub_epi32(to_lanes(spans.map(|span| span as u32)), at));
        let is_taken = _mm512_mask_cmple_epu32_mask(is_tagged, len, room);
        let taken = |lanes| _mm512_maskz_mov_epi32(is_taken, lanes);
        *cursors = from_lanes(_mm512_mask_add_epi32(at, is_taken, at, len));
        *cells = join_halves(taken(values.low), taken(values.high));
        // SAFETY: these are plain integers of one size.
        *present = unsafe { transmute::<__m128i, [u8; 16]>(_mm512_cvtepi32_epi8(taken(_mm512_set1_epi32(1)))) };
        done += 16;
    }
    done
}

/// The bytes at each cursor, unless one is near the end. Each vector has a row, and then every fourth after it.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(data: &[u8], cursors: &[u32; 16]) -> Option<[__m512i; 4]> {
    let last = last_cursor(data)?;
    if _mm512_cmpgt_epu32_mask(to_lanes(*cursors), _mm512_set1_epi32(last as i32)) != 0 {
        return None;
    }
    // SAFETY: no cursor is past `last`.
    let row = |row: usize| unsafe { load_field(data, &cursors[row]) };
    let four = |first| {
        let two = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(row(first)), row(first + 4));
        _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(two, row(first + 8)), row(first + 12))
    };
    Some([four(0), four(1), four(2), four(3)])
}

/// Turns rows of four lanes into columns, in each quarter of the vectors.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let (front_ab, front_cd) = (_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d));
    let (back_ab, back_cd) = (_mm512_unpackhi_epi32(a, b), _mm512_unpackhi_epi32(c, d));
    [
        _mm512_unpacklo_epi64(front_ab, front_cd),
        _mm512_unpackhi_epi64(front_ab, front_cd),
        _mm512_unpacklo_epi64(back_ab, back_cd),
        _mm512_unpackhi_epi64(back_ab, back_cd),
    ]
}

/// The varints that end within the first `QUADS` of `quads`. Of the third, only two bytes count.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vpopcntdq")]
fn varints<const QUADS: usize>(quads: [__m512i; 3]) -> Values {
    let zero = _mm512_setzero_si512();
    let (mut parts, mut len, mut is_long) = ([zero; 3], zero, u16::MAX);
    for index in 0..QUADS {
        let tops = _mm512_set1_epi32(if index < 2 { 0x8080_8080_u32.cast_signed() } else { 0x8080 });
        let stops = _mm512_andnot_si512(quads[index], tops);
        let own = _mm512_maskz_sub_epi32(is_long, stops, _mm512_set1_epi32(1));
        parts[index] = join_septets(_mm512_and_si512(quads[index], own));
        len = _mm512_add_epi32(len, _mm512_popcnt_epi32(_mm512_and_si512(own, _mm512_set1_epi8(1))));
        is_long = _mm512_mask_testn_epi32_mask(is_long, stops, stops);
    }
    Values {
        low: _mm512_or_si512(parts[0], _mm512_slli_epi32::<28>(parts[1])),
        high: _mm512_or_si512(_mm512_srli_epi32::<4>(parts[1]), _mm512_slli_epi32::<24>(parts[2])),
        len,
        is_long,
    }
}

/// The spans that the lengths at `start` announce, if those have at most four bytes.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vpopcntdq")]
fn bodies(quads: [__m512i; 3], start: __m512i) -> Values {
    let lengths = varints::<1>(quads);
    let len = _mm512_add_epi32(lengths.len, lengths.low);
    Values { low: _mm512_add_epi32(start, len), high: _mm512_add_epi32(start, lengths.len), len, ..lengths }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn join_halves(low: __m512i, high: __m512i) -> [u64; 16] {
    let eight = |first: usize| {
        _mm512_permutex2var_epi32(low, to_lanes(from_fn(|lane| (first + lane / 2 + lane % 2 * 16) as u32)), high)
    };
    // SAFETY: these are plain integers of one size.
    unsafe { transmute([eight(0), eight(8)]) }
}
