//! Packed varints of up to four bytes.
//!
//! Each varint's bytes move into a 32-bit lane of its own. Those past its end are cleared, and the rest are joined.

use std::arch::x86_64::*;

use super::super::IN_A_ROW;
use super::{join_septets, to_lanes};
use crate::wire::Span;

/// For each mask, the places of the four bytes that begin at each of its bits. Further lanes select zeros.
static QUADS: [[u32; 8]; 256] = {
    let (mut quads, mut mask) = ([[u32::MAX; 8]; 256], 0);
    while mask < 256 {
        let (mut bits, mut lane) = (mask, 0);
        while bits != 0 {
            quads[mask][lane] = IN_A_ROW + 0x0101_0101 * bits.trailing_zeros();
            (bits, lane) = (bits & (bits - 1), lane + 1);
        }
        mask += 1;
    }
    quads
};

/// See [`Cpu::short_varints`](crate::wire::Cpu::short_varints). Each turn takes those that start in eight bytes.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn short_varints(data: &[u8], run: Span, out: &mut [u32]) -> (usize, usize) {
    let (mut at, mut count, mut starts_one) = (run.start(), 0, 1);
    let (Some(last_at), Some(last_count)) = (data.len().checked_sub(16), out.len().checked_sub(8)) else {
        return (0, at);
    };
    let stop = run.end().min(last_at + 1);
    while at < stop && count <= last_count {
        // SAFETY: the loop's test leaves 16 bytes at `at`.
        let bytes = unsafe { _mm256_broadcastsi128_si256(_mm_loadu_si128(data.as_ptr().add(at).cast())) };
        let ends = !_mm256_movemask_epi8(bytes) as u32;
        let starts = _bzhi_u32(ends << 1 | starts_one, (run.end() - at).min(8) as u32) as u8;
        let quads = _mm256_shuffle_epi8(bytes, to_lanes(QUADS[usize::from(starts)]));
        let stops = _mm256_andnot_si256(quads, _mm256_set1_epi8(i8::MIN));
        if _mm256_movemask_epi8(_mm256_cmpeq_epi32(stops, _mm256_setzero_si256())) != 0 {
            break;
        }
        let values = join_septets(_mm256_and_si256(quads, _mm256_sub_epi32(stops, _mm256_set1_epi32(1))));
        // SAFETY: the loop's test leaves room for eight values at `count`.
        unsafe { _mm256_storeu_si256(out.as_mut_ptr().add(count).cast(), values) };
        (at, count, starts_one) = (at + 8, count + starts.count_ones() as usize, ends >> 7 & 1);
    }
    // The last varint may reach into the next eight bytes.
    while starts_one == 0 && at < run.end() {
        (at, starts_one) = (at + 1, u32::from(data[at] < 0x80));
    }
    (count, at.min(run.end()))
}
