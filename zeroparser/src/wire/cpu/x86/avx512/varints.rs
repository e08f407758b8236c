//! Reading and writing packed varints, each in a lane of its own.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::super::IN_A_ROW;
use super::{from_lanes, join_septets};
use crate::wire::Span;

/// See [`Cpu::short_varints`](crate::wire::Cpu::short_varints). Each turn takes those that end in 64 bytes.
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi2,lzcnt,popcnt")]
pub fn short_varints(data: &[u8], run: Span, out: &mut [u32]) -> (usize, usize) {
    // SAFETY: these are plain integers of one size.
    let vector = |bytes| unsafe { transmute::<[u8; 64], __m512i>(bytes) };
    let (places, first_lanes) =
        (vector(std::array::from_fn(|i| i as u8)), vector(std::array::from_fn(|i| i as u8 / 4)));
    let (mut rest, mut count) = (&data[run.range()], 0);
    while let Some(out) = out[count..].first_chunk_mut::<64>() {
        let inside = _bzhi_u64(u64::MAX, rest.len().min(64) as u32);
        // SAFETY: the mask covers only bytes of `rest`, and no other is read.
        let bytes = unsafe { _mm512_maskz_loadu_epi8(inside, rest.as_ptr().cast()) };
        let more = _mm512_movepi8_mask(bytes);
        let (ends, twice) = (!more & inside, more & more >> 1);
        if ends == 0 || twice & twice >> 2 != 0 {
            break;
        }
        let (starts, found) = (_mm512_maskz_compress_epi8(ends << 1 | 1, places), ends.count_ones() as usize);
        let mut lanes = first_lanes;
        for out in &mut out.as_chunks_mut::<16>().0[..found.div_ceil(16)] {
            // A place past the last byte wraps around, to bytes that are past the varint's end and so are cleared.
            let places = _mm512_add_epi8(_mm512_permutexvar_epi8(lanes, starts), _mm512_set1_epi32(IN_A_ROW as i32));
            let quads = _mm512_permutexvar_epi8(places, bytes);
            let own = _mm512_sub_epi32(_mm512_andnot_si512(quads, _mm512_set1_epi8(i8::MIN)), _mm512_set1_epi32(1));
            *out = from_lanes(join_septets(_mm512_and_si512(quads, own)));
            lanes = _mm512_add_epi8(lanes, _mm512_set1_epi8(16));
        }
        (rest, count) = (&rest[ends.ilog2() as usize + 1..], count + found);
        if rest.is_empty() {
            break;
        }
    }
    (count, run.end() - rest.len())
}

/// See [`Cpu::write_varints`](crate::wire::Cpu::write_varints). Each turn takes eight.
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512vbmi,avx512vbmi2,bmi2,popcnt")]
pub fn write_varints(values: &[u64], out: &mut [u8]) -> (usize, usize) {
    let septet_starts = _mm512_set1_epi64(i64::from_le_bytes([0, 7, 14, 21, 28, 35, 42, 49]));
    let (tops, ones) = (_mm512_set1_epi8(i8::MIN), _mm512_set1_epi8(-1));
    let (mut count, mut at) = (0, 0);
    for eight in values.chunks(8) {
        let inside = _bzhi_u32(u32::MAX, eight.len() as u32) as u8;
        // SAFETY: the mask covers only `eight`, and nothing else is read.
        let words = unsafe { _mm512_maskz_loadu_epi64(inside, eight.as_ptr().cast()) };
        let are_short = _mm512_test_epi64_mask(words, _mm512_set1_epi64(-1 << 56)) == 0;
        let Some(out) = out[at..].first_chunk_mut().filter(|_| are_short) else { break };
        let septets = _mm512_andnot_si512(tops, _mm512_multishift_epi64_epi8(septet_starts, words));
        // Ones up to the highest bit of each value cover its bytes, and the top bits of all but the last.
        let zeros = _mm512_lzcnt_epi64(_mm512_or_si512(septets, _mm512_set1_epi64(1)));
        let cover = _mm512_maskz_srlv_epi64(inside, ones, zeros);
        let own = _mm512_test_epi8_mask(cover, cover);
        let bytes = _mm512_maskz_compress_epi8(own, _mm512_or_si512(septets, _mm512_and_si512(cover, tops)));
        // SAFETY: these are plain integers of one size.
        *out = unsafe { transmute::<__m512i, [u8; 64]>(bytes) };
        (count, at) = (count + eight.len(), at + own.count_ones() as usize);
    }
    (count, at)
}
