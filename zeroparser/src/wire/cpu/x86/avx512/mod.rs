//! Steps that use AVX-512.

mod fields;
mod varints;

use std::arch::x86_64::*;

pub(super) use self::fields::take_fields;
pub(super) use self::varints::{short_varints, write_varints};
use super::{BYTE_WEIGHTS, PAIR_WEIGHTS};

/// Joins the low seven bits of the four bytes in each lane.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn join_septets(quads: __m512i) -> __m512i {
    let septets = _mm512_and_si512(quads, _mm512_set1_epi8(0x7f));
    _mm512_madd_epi16(_mm512_maddubs_epi16(_mm512_set1_epi16(BYTE_WEIGHTS), septets), _mm512_set1_epi32(PAIR_WEIGHTS))
}

#[inline]
fn to_lanes(values: [u32; 16]) -> __m512i {
    // SAFETY: these are plain integers of one size.
    unsafe { std::mem::transmute(values) }
}

#[inline]
fn from_lanes(lanes: __m512i) -> [u32; 16] {
    // SAFETY: these are plain integers of one size.
    unsafe { std::mem::transmute(lanes) }
}
