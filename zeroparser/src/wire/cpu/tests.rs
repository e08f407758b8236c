use fastrand::Rng;

use super::*;
use crate::wire::write_varint;

const ROWS: usize = 40;

/// The varint at the start of `bytes` and its length, by the encoding's definition.
fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let len = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    Some((bytes[..len].iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)), len))
}

/// The cell of the field that starts `message`, and its end, if it has `tag` and is whole.
fn field(data: &[u8], message: Span, tag: &[u8], wire_type: WireType) -> Option<(u64, usize)> {
    let (rest, start) = (data[message.range()].strip_prefix(tag)?, message.start() + tag.len());
    match wire_type {
        WireType::Fixed32 => Some((u32::from_le_bytes(*rest.first_chunk()?).into(), start + 4)),
        WireType::Fixed64 => Some((u64::from_le_bytes(*rest.first_chunk()?), start + 8)),
        WireType::Varint => varint(rest).map(|(value, len)| (value, start + len)),
        _ => {
            let (body, len) = varint(rest).filter(|&(body, len)| body <= (rest.len() - len) as u64)?;
            let span = Span::new(start + len, start + len + body as usize);
            Some((span.0, span.end()))
        }
    }
}

/// Mostly `tag` and a value of up to `longest` bytes, which is sometimes cut short.
fn message(random: &mut Rng, tag: &[u8], longest: usize) -> Vec<u8> {
    let mut bytes = tag.to_vec();
    if random.u8(..8) == 0 {
        bytes[random.usize(..tag.len())] ^= 1 << random.u8(..8);
    }
    // A small value in many bytes is a length that fits.
    let (len, is_small) = (random.usize(1..=longest), random.bool());
    bytes.extend((0..len).map(|at| {
        let septet = if is_small { u8::from(at == 0) * random.u8(..12) } else { random.u8(..0x80) };
        septet | u8::from(at + 1 < len) << 7
    }));
    bytes.extend((0..random.usize(..16)).map(|_| random.u8(..)));
    if random.u8(..8) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
    bytes
}

#[test]
fn fields_that_are_taken_side_by_side_are_those_that_come_next() {
    let wire_types = [WireType::Varint, WireType::Fixed32, WireType::Fixed64, WireType::Length];
    for ((name, cpu), wire_type) in Accelerated::all().flat_map(|set| wire_types.map(|wire_type| (set, wire_type))) {
        let (mut random, mut taken) = (Rng::with_seed(1), 0);
        for longest in (1..=11).cycle().take(1100) {
            let (mut tag, mut data) = (Vec::new(), Vec::new());
            write_varint(&mut tag, wire_type.tag([1, 15, 16, 2047][random.usize(..4)]).into());
            let spans: [u64; ROWS] = std::array::from_fn(|_| {
                let start = data.len();
                data.extend(message(&mut random, &tag, longest));
                Span::new(start, data.len()).0
            });
            data.extend((0..random.usize(..20)).map(|_| random.u8(..)));
            let (mut cursors, mut cells, mut present) = (spans.map(|span| (span >> 32) as u32), [7; ROWS], [7; ROWS]);
            let wanted =
                Wanted { tag: tag.iter().rfold(0, |tag, &byte| tag << 8 | u16::from(byte)), wire_type, data: &data };
            let messages = Messages { spans: &spans, cursors: &mut cursors, cells: &mut cells, present: &mut present };
            let asked = cpu.take_fields(wanted, messages);
            for (row, span) in spans.map(Span).into_iter().enumerate() {
                let expected = match field(&data, span, &tag, wire_type) {
                    _ if row >= asked => (7, span.start(), 7),
                    Some((cell, end)) => (cell, end, 1),
                    None => (0, span.start(), 0),
                };
                assert_eq!(
                    (cells[row], cursors[row] as usize, present[row]),
                    expected,
                    "{name}: {:02x?}",
                    &data[span.range()]
                );
                taken += usize::from(present[row] == 1);
            }
        }
        assert!(taken > 1000, "{name} took only {taken} of {wire_type:?}");
    }
}

#[test]
fn varints_that_are_written_at_once_are_those_of_the_plain_writer() {
    let mut random = Rng::with_seed(1);
    for ((name, cpu), most_bits) in Accelerated::all().flat_map(|set| (1..=64).map(move |bits| (set, bits))) {
        let edges = (0..most_bits).flat_map(|bit| [(1 << bit) - 1, 1 << bit, random.u64(..) >> (63 - bit)]);
        let values: Vec<u64> = edges.collect();
        for room in [0, 63, 64, 100, 2000] {
            let (mut out, mut expected) = (vec![0; room], Vec::new());
            let (count, len) = cpu.write_varints(&values, &mut out);
            values[..count].iter().for_each(|&value| write_varint(&mut expected, value));
            assert_eq!(out[..len], expected, "{name}, {most_bits} bits");
            assert!(count == values.len() || name != "AVX-512" || most_bits > 56 || room < 2000);
        }
    }
}
