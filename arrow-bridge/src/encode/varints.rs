//! Many numbers at once in their wire form.
//!
//! They are first spelt as words, in loops that have no branch and so compile to vector
//! instructions. Each word is then stored whole, and the cursor moves by its true length.

use zeroparser::internal::wire::{Accelerated, Cpu, WireType};

use super::output::window;

/// How far storing one value may reach.
pub(super) const REACH: usize = 16;
/// The longest varint.
pub(super) const MAX_VARINT: usize = 10;
/// A word's top byte is a length.
const ONE_BYTE: u64 = 1 << 56;

/// Numbers that are ready to be stored.
pub(super) enum Spelt {
    /// Varints of up to seven bytes, each with its length.
    Short(Vec<u64>),
    /// The first eight bytes of each varint, and its other two with its length.
    Long(Vec<u64>, Vec<u64>),
    /// Values of this many bytes.
    Fixed(Vec<u64>, usize),
}

/// One number's bytes.
#[derive(Clone, Copy)]
pub(super) struct Word {
    low: u64,
    high: Option<u64>,
    len: usize,
}

impl Word {
    #[inline]
    pub fn short(word: u64) -> Self {
        Self { low: word, high: None, len: (word >> 56) as usize }
    }

    #[inline]
    pub fn long((&low, &high): (&u64, &u64)) -> Self {
        Self { low, high: Some(high), len: (high >> 56) as usize }
    }

    #[inline]
    pub fn fixed(low: u64, len: usize) -> Self {
        Self { low, high: None, len }
    }

    /// One varint, where there are too few for a vector.
    #[inline]
    pub fn varint(value: u64) -> Self {
        let (low, high) = spell_long(value);
        Self::long((&low, &high))
    }

    /// Whether it is `zero`, as [`Spelt::zero`] gave that.
    #[inline]
    pub fn is(self, zero: u64) -> bool {
        self.low == zero
    }

    /// Stores the bytes and returns their count. The rest of `out` is overwritten.
    #[inline]
    pub fn store(self, out: &mut [u8; REACH]) -> usize {
        *window(out, 0) = self.low.to_le_bytes();
        if let Some(high) = self.high {
            *window(out, 8) = high.to_le_bytes();
        }
        self.len
    }
}

/// Runs `$body` with `$words` bound to an iterator of [`Word`].
macro_rules! with_words {
    ($spelt:expr, |$words:ident| $body:expr) => {
        match $spelt {
            Spelt::Short(words) => {
                let $words = words.iter().copied().map(Word::short);
                $body
            }
            Spelt::Long(lows, highs) => {
                let $words = lows.iter().zip(highs).map(Word::long);
                $body
            }
            Spelt::Fixed(values, width) => {
                let width = *width;
                let $words = values.iter().map(move |&value| Word::fixed(value, width));
                $body
            }
        }
    };
}
pub(super) use with_words;

impl Spelt {
    pub fn new(values: Vec<u64>, wire_type: WireType) -> Self {
        match (wire_type, Accelerated::detect()) {
            (WireType::Fixed32, _) => Self::Fixed(values, 4),
            (WireType::Fixed64, _) => Self::Fixed(values, 8),
            (_, Some(cpu)) => cpu.enter(
                #[inline(always)]
                || Self::varints(values),
            ),
            (_, None) => Self::varints(values),
        }
    }

    #[inline(always)]
    fn varints(mut values: Vec<u64>) -> Self {
        let mut all = 0;
        for &value in &values {
            all |= value;
        }
        match u64::BITS - all.leading_zeros() {
            ..=14 => spell_short::<2>(&mut values),
            15..=21 => spell_short::<3>(&mut values),
            22..=35 => spell_short::<5>(&mut values),
            36..=49 => spell_short::<7>(&mut values),
            _ => {
                let mut highs = vec![0; values.len()];
                for (value, high) in values.iter_mut().zip(&mut highs) {
                    (*value, *high) = spell_long(*value);
                }
                return Self::Long(values, highs);
            }
        }
        Self::Short(values)
    }

    /// What [`Word::is`] takes to recognise a zero.
    pub fn zero(&self) -> u64 {
        if matches!(self, Self::Short(_)) { ONE_BYTE } else { 0 }
    }
}

/// For values whose varints have at most `BYTES` bytes.
#[inline(always)]
fn spell_short<const BYTES: u32>(values: &mut [u64]) {
    for word in values {
        let value = *word;
        *word += ONE_BYTE;
        for byte in 1..BYTES {
            // Adding the bits from this byte up to themselves moves them past a continuation bit.
            let above = value >> (7 * byte);
            *word += above << (8 * byte - 1);
            *word += if above as i64 > 0 { ONE_BYTE | 1 << (8 * byte - 1) } else { 0 };
        }
    }
}

#[inline(always)]
fn spell_long(value: u64) -> (u64, u64) {
    const TOPS: u64 = 0x8080_8080_8080_8080;
    let low = (value & 0x0fff_ffff) | (value & 0x00ff_ffff_f000_0000) << 4;
    let low = (low & 0x0000_3fff_0000_3fff) | (low & 0x0fff_c000_0fff_c000) << 2;
    let low = (low & 0x007f_007f_007f_007f) | (low & 0x3f80_3f80_3f80_3f80) << 1;
    // A byte continues if any later one is not zero.
    let continues = ((low + !TOPS) & TOPS) >> 8 | if value >> 56 == 0 { 0 } else { 1 << 63 };
    let continues = continues | continues >> 8;
    let continues = continues | continues >> 16;
    let continues = continues | continues >> 32;
    let count = continues >> 7;
    let count = count + (count >> 32);
    let count = count + (count >> 16);
    let len = 1 + (value >> 63) + count + (count >> 8);
    (low | continues, value >> 56 | value >> 63 << 8 | len << 56)
}

#[cfg(test)]
mod tests {
    use zeroparser::internal::wire::write_varint;

    use super::*;

    #[test]
    fn every_path_spells_what_the_plain_writer_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..64 {
            let edges = (0..=bits).flat_map(|bit| [(1 << bit) - 1, 1 << bit, random.u64(..) >> (63 - bit)]);
            let values: Vec<u64> = edges.chain([u64::MAX >> (63 - bits)]).collect();
            for spelt in [Spelt::varints(values.clone()), Spelt::new(values.clone(), WireType::Varint)] {
                let words: Vec<_> = with_words!(&spelt, |words| words.collect());
                for (word, &value) in words.into_iter().zip(&values) {
                    let (mut plain, mut stored) = (Vec::new(), [0xaa; REACH]);
                    write_varint(&mut plain, value);
                    let len = word.store(&mut stored);
                    assert_eq!((&stored[..len], word.is(spelt.zero())), (&plain[..], value == 0));
                }
            }
        }
    }
}
