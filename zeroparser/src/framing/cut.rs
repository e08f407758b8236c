//! Where one frame ends, for each framing.

use std::ops::Range;

use super::{Framing, MAX_RECORD_BYTES, framing_error, too_large};
use crate::Error;
use crate::wire::Span;

pub(super) enum Varint {
    /// The value and its size in bytes.
    Value(u64, usize),
    /// The data ends inside it.
    Short,
    Overlong,
}

/// Reads a varint from data that may stop anywhere, which a record's own reader never meets.
#[inline]
pub(super) fn varint(data: &[u8]) -> Varint {
    let mut value = 0;
    for (position, &byte) in data.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            return Varint::Value(value, position + 1);
        }
    }
    if data.len() < 10 { Varint::Short } else { Varint::Overlong }
}

/// TFRecord's checksum: CRC32C, rotated and offset.
pub(super) fn masked_crc(data: &[u8]) -> [u8; 4] {
    crc32c::crc32c(data).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// The size of the header of a frame that is known to be whole.
pub(super) fn header_bytes(framing: Framing, frame: &[u8]) -> usize {
    match framing {
        Framing::Varint => 1 + frame.iter().take_while(|&&byte| byte >= 0x80).count(),
        Framing::U32Be | Framing::U32Le => 4,
        Framing::Grpc => 5,
        Framing::TfRecord => 12,
        _ => 0,
    }
}

pub(super) fn trailer_bytes(framing: Framing) -> usize {
    if framing == Framing::TfRecord { 4 } else { 0 }
}

/// What lies at the start of some data.
pub(super) enum Cut {
    /// A whole frame of `size` bytes.
    Record { body: Range<usize>, size: usize },
    /// A Kafka tombstone, of four bytes.
    Tombstone,
    /// A frame of this size that ends a gRPC-Web body or a Connect stream.
    Trailer(usize),
    /// So many bytes that are no record: a line's end, or a blank line.
    Gap(usize),
    /// The start of a frame. Its body starts at `body`, and has `length` bytes if that is known yet.
    Short { body: usize, length: Option<usize> },
    /// A frame that is over the limit. It has `size` bytes, if that is known.
    Large { size: Option<u64>, error: Error },
    /// No frame, so that the next can't be found either.
    Lost(Error),
}

/// The length in the header that `data` starts with, and the header's size. It is `None` for no header.
#[inline]
pub(super) fn length(framing: Framing, data: &[u8]) -> Option<Varint> {
    let (length, size) = match (framing, data) {
        (Framing::Varint, _) => return Some(varint(data)).filter(|length| !matches!(length, Varint::Overlong)),
        (Framing::U32Be, &[a, b, c, d, ..]) | (Framing::U32Le, &[d, c, b, a, ..]) => ([a, b, c, d], 4),
        // Connect's last frame, with the flag 2 or 3, is short.
        (Framing::Grpc, &[0 | 1 | 0x80 | 0x81, a, b, c, d, ..] | &[2 | 3, a @ 0, b, c, d, ..]) => ([a, b, c, d], 5),
        (Framing::Grpc, [_, _, _, _, _, ..]) => return None,
        (Framing::TfRecord, _) if let Some(&[length @ .., a, b, c, d]) = data.first_chunk::<12>() => {
            return (masked_crc(&length) == [a, b, c, d]).then(|| Varint::Value(u64::from_le_bytes(length), 12));
        }
        _ => return Some(Varint::Short),
    };
    Some(Varint::Value(u32::from_be_bytes(length).into(), size))
}

/// Cuts the first frame from non-empty `data`. `is_end` says that the input ends with it.
#[inline]
pub(super) fn cut(framing: Framing, data: &[u8], is_end: bool, limit: usize) -> Cut {
    let (header, length) = match framing {
        Framing::Hex | Framing::Base64 => return cut_line(data, is_end, limit),
        Framing::Single if data.len() > limit => return Cut::Large { size: None, error: too_large(None, limit) },
        Framing::Single if is_end => return Cut::Record { body: 0..data.len(), size: data.len() },
        Framing::Single => return Cut::Short { body: 0, length: None },
        Framing::U32Be | Framing::U32Le if data.starts_with(&[0xff; 4]) => return Cut::Tombstone,
        _ => match length(framing, data) {
            Some(Varint::Value(length, header)) => (header, length),
            Some(_) => return Cut::Short { body: data.len(), length: None },
            None => return Cut::Lost(lost(framing, data[0])),
        },
    };
    let overhead = header + trailer_bytes(framing);
    if length > limit as u64 {
        return Cut::Large {
            size: Some(length.saturating_add(overhead as u64)),
            error: too_large(Some(length), limit),
        };
    }
    // The limit is under 2 GiB, so these sums fit 32 bits.
    let length = length as usize;
    match length + overhead {
        size if size > data.len() => Cut::Short { body: header, length: Some(length) },
        size if framing == Framing::Grpc && data[0] > 1 => Cut::Trailer(size),
        size => Cut::Record { body: header..header + length, size },
    }
}

#[cold]
fn lost(framing: Framing, first: u8) -> Error {
    match framing {
        Framing::Grpc => framing_error(format!("{first:02x} is not the flag of a gRPC frame")),
        Framing::TfRecord => framing_error("the checksum of the TFRecord length is wrong"),
        _ => framing_error("the length is not a varint"),
    }
}

fn cut_line(data: &[u8], is_end: bool, limit: usize) -> Cut {
    // The longest spelling of a byte is `0x00 `; the rest is for quotes and indentation.
    let longest = limit.saturating_mul(5).saturating_add(1024).min(MAX_RECORD_BYTES);
    let end = data.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
    match end.unwrap_or(data.len()) {
        0 => Cut::Gap(1),
        size if size > longest => Cut::Lost(too_large(None, limit)),
        _ if end.is_none() && !is_end => Cut::Short { body: 0, length: None },
        size if super::lines::trim(&data[..size]).is_empty() => Cut::Gap(size),
        size => Cut::Record { body: 0..size, size },
    }
}

/// The whole frames of records that `data` starts with, each with the place of its body.
pub(super) fn records(framing: Framing, mut data: &[u8], is_end: bool) -> impl Iterator<Item = (&[u8], Range<usize>)> {
    std::iter::from_fn(move || {
        while !data.is_empty() {
            let (size, body) = match cut(framing, data, is_end, MAX_RECORD_BYTES) {
                Cut::Record { body, size } => (size, Some(body)),
                Cut::Tombstone => (4, None),
                Cut::Trailer(size) | Cut::Gap(size) => (size, None),
                _ => break,
            };
            let frame = data.split_off(..size)?;
            if let Some(body) = body {
                return Some((frame, body));
            }
        }
        None
    })
}

/// The fast path of [`cut`]: takes frames from `position` for as long as they are whole, within
/// the limit and plainly not compressed. Returns where it stopped.
pub(super) fn cut_plain(framing: Framing, data: &[u8], position: usize, limit: usize, spans: &mut Vec<Span>) -> usize {
    match framing {
        Framing::Varint => cut_while(data, position, limit, spans, |word| {
            let low = word & 0x7f;
            if word & 0x80 == 0 {
                Some((1, low as usize))
            } else if word & 0x8000 == 0 {
                Some((2, (low | (word >> 1) & 0x3f80) as usize))
            } else {
                None
            }
        }),
        Framing::U32Be => {
            cut_while(data, position, limit, spans, |word| Some((4, (word as u32).swap_bytes() as usize)))
        }
        Framing::U32Le => cut_while(data, position, limit, spans, |word| Some((4, word as u32 as usize))),
        Framing::Grpc => cut_while(data, position, limit, spans, |word| {
            (word & 0xff == 0).then_some((5, ((word >> 8) as u32).swap_bytes() as usize))
        }),
        _ => position,
    }
}

/// `header` maps a frame's first eight bytes to the sizes of its header and body.
#[inline]
fn cut_while(
    data: &[u8],
    mut position: usize,
    limit: usize,
    spans: &mut Vec<Span>,
    header: impl Fn(u64) -> Option<(usize, usize)>,
) -> usize {
    // A local vector keeps its length in a register.
    let mut found = std::mem::take(spans);
    while let Some(&bytes) = data.get(position..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(bytes);
        let Some((header, length)) = header(word) else { break };
        let start = position + header;
        let may_be_compressed = matches!((word >> (8 * header)) as u16, 0x8b1f | 0xb528);
        if length > limit || length > data.len() - start || may_be_compressed {
            break;
        }
        position = start + length;
        found.push(Span::new(start, position));
    }
    *spans = found;
    position
}
