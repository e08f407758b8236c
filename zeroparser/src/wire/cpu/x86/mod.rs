//! The instruction sets of x86-64.
#![expect(unsafe_code, reason = "instructions chosen at run time can't be called without it")]

mod avx2;
mod avx512;

use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::wire::{CACHE_LINE, Messages, Span, Wanted};

/// Added to each byte of a lane that holds a varint's place four times, this gives the places of its bytes.
const IN_A_ROW: u32 = 0x0302_0100;
/// Multiplies each pair of bytes, and then each pair of those, by what joins their septets.
const BYTE_WEIGHTS: i16 = i16::from_le_bytes([1, 1 << 7]);
const PAIR_WEIGHTS: i32 = 1 | 1 << (16 + 14);
/// The bytes that are loaded at each cursor.
const REACH: usize = 16;

/// AVX2, BMI1, BMI2 and POPCNT, and AVX-512 with VBMI2 where the processor has that too.
#[derive(Clone, Copy, Debug)]
pub struct Accelerated {
    has_avx512: bool,
}

impl Accelerated {
    /// The instruction set, if this processor runs it well.
    pub fn detect() -> Option<Self> {
        static DETECTED: LazyLock<Option<Accelerated>> = LazyLock::new(|| {
            macro_rules! has {
                ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
            }
            // AMD runs PEXT in microcode before Zen 3, its first core with VAES.
            let is_intel = __cpuid(0).ebx.to_le_bytes() == *b"Genu";
            // VBMI2 also rules out the first processors with AVX-512, which slow their clocks for it.
            let has_avx512 =
                has!("avx512f", "avx512bw", "avx512cd", "avx512vbmi", "avx512vbmi2", "avx512vpopcntdq", "lzcnt");
            (has!("avx2", "bmi1", "bmi2", "popcnt") && (is_intel || has!("vaes"))).then_some(Accelerated { has_avx512 })
        });
        *DETECTED
    }

    /// Every set that this processor runs well, with its name, widest first. Tests and benchmarks compare them.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let widest = Self::detect();
        let avx512 = widest.filter(|cpu| cpu.has_avx512).map(|cpu| ("AVX-512", cpu));
        avx512.into_iter().chain(widest.map(|_| ("AVX2", Self { has_avx512: false })))
    }
}

impl super::Cpu for Accelerated {
    const HAS_VECTORS: bool = true;

    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        debug_assert!(Self::detect().is_some());
        // SAFETY: a `Self` is made only if `detect` finds these features.
        unsafe { enabled(work) }
    }

    #[inline]
    fn join_septets(self, word: u64) -> u64 {
        // SAFETY: `self` proves BMI2.
        unsafe { _pext_u64(word, 0x7f7f_7f7f_7f7f_7f7f) }
    }

    #[inline]
    fn short_varints(self, data: &[u8], run: Span, out: &mut [u32]) -> (usize, usize) {
        // SAFETY: `self` proves the features of each.
        unsafe {
            if self.has_avx512 { avx512::short_varints(data, run, out) } else { avx2::short_varints(data, run, out) }
        }
    }

    #[inline]
    fn write_varints(self, values: &[u64], out: &mut [u8]) -> (usize, usize) {
        // SAFETY: `has_avx512` proves the features.
        if self.has_avx512 { unsafe { avx512::write_varints(values, out) } } else { (0, 0) }
    }

    #[inline]
    fn take_fields(self, wanted: Wanted, mut messages: Messages) -> usize {
        // SAFETY: `self` proves the features of each.
        unsafe {
            let done = if self.has_avx512 { avx512::take_fields(wanted, messages.from(0)) } else { 0 };
            if done + 8 > messages.spans.len() { done } else { done + avx2::take_fields(wanted, messages.from(done)) }
        }
    }

    #[inline]
    fn prefetch(self, address: *const u8) {
        // SAFETY: a prefetch reads nothing, and can't fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline]
    fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        // SAFETY: `self` proves AVX2, and the two unaligned loads cover exactly `bytes`.
        let (low, high) = unsafe {
            (
                _mm256_movemask_epi8(_mm256_loadu_si256(bytes.as_ptr().cast())),
                _mm256_movemask_epi8(_mm256_loadu_si256(bytes[32..].as_ptr().cast())),
            )
        };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }
}

/// The spans and cursors of `N` messages, and their cells and marks of presence.
type Group<'a, const N: usize> = ((&'a [u64; N], &'a mut [u32; N]), (&'a mut [u64; N], &'a mut [u8; N]));

/// The messages, as far as they fill vectors of `N` lanes.
#[inline]
fn in_groups<const N: usize>(messages: Messages<'_>) -> impl Iterator<Item = Group<'_, N>> {
    let Messages { spans, cursors, cells, present } = messages;
    let places = spans.as_chunks().0.iter().zip(cursors.as_chunks_mut().0);
    places.zip(cells.as_chunks_mut().0.iter_mut().zip(present.as_chunks_mut().0))
}

/// The last cursor that [`REACH`] bytes of `data` follow.
#[inline]
fn last_cursor(data: &[u8]) -> Option<usize> {
    data.len().min(u32::MAX as usize).checked_sub(REACH)
}

/// The bytes of `data` at `cursor`.
///
/// # Safety
///
/// The cursor must not be past [`last_cursor`].
#[inline]
unsafe fn load_field(data: &[u8], cursor: &u32) -> __m128i {
    // SAFETY: the caller has checked the bounds, and a prefetch can't fault.
    unsafe {
        // Read as volatile, a cursor comes from memory, which is quicker than taking it out of a vector.
        let field = data.as_ptr().add(std::ptr::read_volatile(cursor) as usize);
        // There are too many messages for the processor to foresee their next lines.
        _mm_prefetch::<_MM_HINT_T0>(field.wrapping_add(CACHE_LINE).cast());
        _mm_loadu_si128(field.cast())
    }
}
