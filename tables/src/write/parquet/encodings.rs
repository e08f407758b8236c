//! The encodings of values that need no dictionary.

use arrow_buffer::BooleanBufferBuilder;
use parquet::basic::Type;

use super::bits::{pack, width_of, write_varint};
use super::values::{Values, Word, each, joined};

const BLOCK: usize = 128;

/// How many differences share a bit width.
pub const MINIBLOCK: usize = 32;

/// Appends the values of a column of type `physical` in the `PLAIN` encoding.
pub fn write_plain<'a>(values: impl Iterator<Item = &'a Values>, physical: Type, out: &mut Vec<u8>) {
    let mut bools = BooleanBufferBuilder::new(0);
    for values in values {
        match values {
            Values::None => {}
            Values::Bools(more) => bools.append_buffer(more),
            Values::Words32(words) => Word::write_plain(words, out),
            Values::Words64(words) => Word::write_plain(words, out),
            Values::Bytes(strings) if physical == Type::FIXED_LEN_BYTE_ARRAY => out.extend_from_slice(joined(strings)),
            Values::Bytes(strings) => each(strings).for_each(|string| {
                out.extend_from_slice(&(string.len() as u32).to_le_bytes());
                out.extend_from_slice(string);
            }),
        }
    }
    out.extend_from_slice(bools.as_slice());
}

/// Appends byte strings in the `DELTA_LENGTH_BYTE_ARRAY` encoding: all the lengths, then all the bytes.
pub fn write_delta_lengths<'a>(values: impl Iterator<Item = &'a Values> + Clone, out: &mut Vec<u8>) {
    let arrays = values.filter_map(Values::strings);
    let mut lengths = Vec::new();
    for strings in arrays.clone() {
        lengths.extend(strings.value_offsets().array_windows().map(|[start, end]| end - start));
    }
    write_deltas(&lengths, out);
    arrays.for_each(|strings| out.extend_from_slice(joined(strings)));
}

/// Appends integers in the `DELTA_BINARY_PACKED` encoding. Differences wrap at the integers' own width.
pub fn write_deltas<W: Word>(words: &[W], out: &mut Vec<u8>) {
    let zigzag = |value: i64| ((value << 1) ^ (value >> 63)) as u64;
    let first = words.first().map_or(0, |&word| word.into());
    for number in [BLOCK as u64, (BLOCK / MINIBLOCK) as u64, words.len() as u64, zigzag(first)] {
        write_varint(number, out);
    }
    for start in (1..words.len()).step_by(BLOCK) {
        let block = &words[start - 1..words.len().min(start + BLOCK)];
        let mut raised = [0; BLOCK];
        write_varint(zigzag(differences(block, &mut raised)), out);
        let widths = out.len();
        out.extend([0; BLOCK / MINIBLOCK]);
        let used = raised[..(block.len() - 1).next_multiple_of(MINIBLOCK)].as_chunks::<MINIBLOCK>().0;
        for (index, miniblock) in used.iter().enumerate() {
            let width = width_of(miniblock.iter().fold(0, |all, difference| all | difference));
            out[widths + index] = width as u8;
            pack(miniblock.as_chunks().0, width, out);
        }
    }
}

/// Gives the least difference between neighbours, and fills `raised` with how far each exceeds it.
pub fn differences<W: Word>(words: &[W], raised: &mut [u64]) -> i64 {
    let raised = &mut raised[..words.len() - 1];
    let mut least = i64::MAX;
    for (slot, &[before, word]) in raised.iter_mut().zip(words.array_windows()) {
        let difference = W::truncate(word.into().wrapping_sub(before.into())).into();
        least = least.min(difference);
        *slot = difference as u64;
    }
    raised.iter_mut().for_each(|slot| *slot = slot.wrapping_sub(least as u64));
    least
}
