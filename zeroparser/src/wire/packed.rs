//! Packed runs of numbers.

use super::{Cpu, Damage, Flaw, Portable, Span, WireType, read_varint};

/// Bytes of a run that one vector mask covers.
const WINDOW: usize = 64;

/// Values are handed on once there are this many.
const ENOUGH: usize = 256;

/// Some of a run's values.
#[derive(Clone, Copy, Debug)]
pub enum Varints<'a> {
    /// Those that had at most four bytes.
    Short(&'a [u32]),
    /// Any.
    Long(&'a [u64]),
}

impl<'a> Varints<'a> {
    /// One at a time, which is slower than a loop for each variant.
    pub fn iter(self) -> impl Iterator<Item = u64> + 'a {
        let (short, long): (&[u32], &[u64]) = match self {
            Self::Short(values) => (values, &[]),
            Self::Long(values) => (&[], values),
        };
        short.iter().map(|&value| value.into()).chain(long.iter().copied())
    }
}

/// Scratch for decoding packed varints.
#[derive(Debug)]
pub struct Unpacker {
    short: [u32; 2 * ENOUGH + WINDOW],
    long: [u64; ENOUGH + WINDOW],
}

impl Default for Unpacker {
    fn default() -> Self {
        Self { short: [0; _], long: [0; _] }
    }
}

impl Unpacker {
    /// Hands the varints of `run` to `sink`, some at a time. Returns false if the run is damaged.
    ///
    /// A mask gives the ends of all varints in a window, so that none waits for the one before it.
    #[inline(always)]
    pub fn unpack(&mut self, cpu: impl Cpu, data: &[u8], run: Span, mut sink: impl FnMut(Varints)) -> bool {
        let (mut at, end) = (run.start(), run.end());
        if data[run.range()].last().is_some_and(|&last| last > 0x7f) {
            return false;
        }
        while at < end {
            let mut used;
            (used, at) = cpu.short_varints(data, Span::new(at, end), &mut self.short);
            let values = if used > 0 {
                Varints::Short(&self.short[..used])
            } else {
                while at < end
                    && let Some(out) = self.long[used..].first_chunk_mut()
                {
                    match window(cpu, data, &mut at, end, out).or_else(|| plainly(data, &mut at, end, out)) {
                        Some(count) => used += count,
                        None => return false,
                    }
                }
                Varints::Long(&self.long[..used])
            };
            sink(values);
        }
        true
    }
}

/// Declines near the end of the buffer, and if a varint has more than eight bytes.
#[inline(always)]
fn window(cpu: impl Cpu, data: &[u8], at: &mut usize, end: usize, out: &mut [u64; WINDOW]) -> Option<usize> {
    let bytes: &[u8; WINDOW + 9] = data.get(*at..)?.first_chunk()?;
    let inside = u64::MAX >> WINDOW.saturating_sub(end - *at);
    let more = cpu.top_bits(bytes.first_chunk()?) & inside;
    let over_eight = [1, 2, 4].iter().fold(more, |runs, shift| runs & runs >> shift);
    let mut ends = !more & inside;
    if over_eight != 0 || ends == 0 {
        return None;
    }
    let (count, mut start) = (ends.count_ones() as usize, 0);
    *at += ends.ilog2() as usize + 1;
    // Whole groups make the end of the loop easier to predict. The values past `count` are ignored.
    for group in &mut out.as_chunks_mut::<8>().0[..count.div_ceil(8)] {
        for value in group {
            let word = u64::from_le_bytes(*bytes[start..].first_chunk()?);
            *value = cpu.join_septets(word & super::stop_bits(word).wrapping_sub(1));
            start = ends.trailing_zeros() as usize + 1;
            ends &= ends.wrapping_sub(1);
        }
    }
    Some(count)
}

#[inline(never)]
fn plainly(data: &[u8], at: &mut usize, end: usize, out: &mut [u64; WINDOW]) -> Option<usize> {
    let (stop, mut count) = (end.min(*at + WINDOW), 0);
    while *at < stop {
        (out[count], *at) = read_varint(Portable, data, *at)?;
        count += 1;
    }
    (*at <= end).then_some(count)
}

/// Checks that `run` is a whole number of elements of the given wire type.
pub fn check_packed(data: &[u8], run: Span, element: WireType) -> Result<(), Flaw> {
    let spare = match element {
        WireType::Fixed32 => run.len() % 4,
        WireType::Fixed64 => run.len() % 8,
        _ => return check_varints(data, run),
    };
    if spare == 0 { Ok(()) } else { Err(Damage::PartialElement.at(run.end() - spare)) }
}

fn check_varints(data: &[u8], run: Span) -> Result<(), Flaw> {
    // Ten continuation bytes in a row cover one of the run's aligned groups of four.
    let bytes = &data[run.range()];
    let suspect = bytes
        .as_chunks::<4>()
        .0
        .iter()
        .fold(false, |any, group| any | (!u32::from_le_bytes(*group) & 0x8080_8080 == 0));
    if !suspect && bytes.last().is_none_or(|&last| last < 0x80) {
        return Ok(());
    }
    let mut at = run.start();
    while at < run.end() {
        at = match read_varint(Portable, &data[..run.end()], at) {
            Some((_, after)) if after <= run.end() => after,
            Some(_) => return Err(Damage::PartialElement.at(at)),
            None => return Err(Damage::LongVarint.at(at)),
        };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Accelerated, write_varint};

    fn unpacked(cpu: impl Cpu, data: &[u8], run: Span) -> Option<Vec<u64>> {
        let mut values = Vec::new();
        Unpacker::default().unpack(cpu, data, run, |more| values.extend(more.iter())).then_some(values)
    }

    #[test]
    fn varints_of_every_length_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for most_bits in (1..=64).cycle().take(2000) {
            let values =
                Vec::from_iter((0..random.usize(1..200)).map(|_| random.u64(..) >> (64 - random.u32(1..=most_bits))));
            let mut data = Vec::new();
            values.iter().for_each(|&value| write_varint(&mut data, value));
            let is_cut = random.u8(..8) == 0;
            data.extend(is_cut.then_some(0x80));
            let run = Span::new(0, data.len());
            data.extend((0..random.usize(..100)).map(|_| random.u8(..)));
            let expected = (!is_cut).then_some(values);
            assert_eq!(unpacked(Portable, &data, run), expected);
            for (name, cpu) in Accelerated::all() {
                assert_eq!(unpacked(cpu, &data, run), expected, "{name}");
            }
        }
    }
}
