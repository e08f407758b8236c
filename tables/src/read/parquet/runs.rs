//! Parquet's integer encodings, decoded one value at a time and without a buffer, for a look ahead of the real reader.
//!
//! Damaged bytes end the values early. It is for the real reader to report them.

use super::thrift::Thrift;

/// Value number `index` of those that are packed into `width` bits each, lowest bit first.
fn unpack(bytes: &[u8], index: u64, width: u32) -> Option<u64> {
    let start = index * u64::from(width);
    let bytes = bytes.get((start / 8) as usize..(start + u64::from(width)).div_ceil(8) as usize)?;
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    Some(word >> (start % 8) & ((1 << width) - 1))
}

/// Takes up to `length` bytes from the front.
fn split<'a>(bytes: &mut &'a [u8], length: u64) -> &'a [u8] {
    let (front, rest) = bytes.split_at(length.min(bytes.len() as u64) as usize);
    *bytes = rest;
    front
}

/// The hybrid of repeated and bit-packed runs that holds levels and dictionary indexes.
pub(super) fn hybrid(mut bytes: &[u8], width: u32) -> impl Iterator<Item = u64> {
    let runs = std::iter::from_fn(move || {
        let header = Thrift::new(&mut bytes).varint().ok().filter(|&header| header >> 32 == 0 && width <= 32)?;
        let (count, is_packed) = (header >> 1, header & 1 == 1);
        let run = split(&mut bytes, if is_packed { count * u64::from(width) } else { width.div_ceil(8).into() });
        let repeated = unpack(run, 0, width);
        let values = 0..if is_packed { count * 8 } else { count };
        Some(values.map_while(move |index| if is_packed { unpack(run, index, width) } else { repeated }))
    });
    runs.flatten()
}

/// `DELTA_BINARY_PACKED` integers of 32 bits. The last miniblock's padding follows them.
pub(super) fn deltas(mut bytes: &[u8]) -> Option<impl Iterator<Item = u64>> {
    let mut header = Thrift::new(&mut bytes);
    let (per_block, miniblocks, _count) = (header.varint().ok()?, header.varint().ok()?, header.varint().ok()?);
    let first = header.zigzag().ok()? as u32;
    let per_miniblock = per_block.checked_div(miniblocks).filter(|&count| count >> 32 == 0)?;

    let (mut least, mut widths) = (0, &[][..]);
    let steps = std::iter::from_fn(move || {
        if widths.is_empty() {
            least = Thrift::new(&mut bytes).zigzag().ok()? as u32;
            widths = split(&mut bytes, miniblocks);
        }
        let width = split(&mut widths, 1).first().map(|&width| u32::from(width)).filter(|&width| width <= 32)?;
        let (packed, least) = (split(&mut bytes, per_miniblock * u64::from(width) / 8), least);
        Some((0..per_miniblock).map_while(move |index| Some(least.wrapping_add(unpack(packed, index, width)? as u32))))
    });
    let rest = steps.flatten().scan(first, |value, step| {
        *value = value.wrapping_add(step);
        Some(*value)
    });
    Some(std::iter::once(first).chain(rest).map(u64::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values and their packing are the examples in the specification's page on encodings.
    #[test]
    fn the_specifications_examples_decode() {
        let packed = [0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010, 3 << 1, 5];
        assert_eq!(hybrid(&packed, 3).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5, 6, 7, 5, 5, 5]);
        let block = [8, 1, 8, 14, 3, 2, 0b1100_0000, 0b0011_1111];
        assert_eq!(deltas(&block).unwrap().take(8).collect::<Vec<_>>(), [7, 5, 3, 1, 2, 3, 4, 5]);
    }
}
