//! Steps that use AVX2.

mod fields;
mod varints;

use std::arch::x86_64::*;

pub(super) use self::fields::take_fields;
pub(super) use self::varints::short_varints;
use super::{BYTE_WEIGHTS, PAIR_WEIGHTS};

/// Joins the low seven bits of the four bytes in each lane.
#[inline]
#[target_feature(enable = "avx2")]
fn join_septets(quads: __m256i) -> __m256i {
    let septets = _mm256_and_si256(quads, _mm256_set1_epi8(0x7f));
    _mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi16(BYTE_WEIGHTS), septets), _mm256_set1_epi32(PAIR_WEIGHTS))
}

#[inline]
fn to_lanes(values: [u32; 8]) -> __m256i {
    // SAFETY: these are plain integers of one size.
    unsafe { std::mem::transmute(values) }
}

#[inline]
fn from_lanes(lanes: __m256i) -> [u32; 8] {
    // SAFETY: these are plain integers of one size.
    unsafe { std::mem::transmute(lanes) }
}
