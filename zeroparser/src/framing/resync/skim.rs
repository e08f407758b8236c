//! A quick look at one frame: where it ends, and the shape of its outermost fields.

use std::ops::Range;

use crate::MessageType;
use crate::framing::body::{Bodies, Payload};
use crate::framing::confluent::Header;
use crate::framing::cut::{self, Cut, Varint, varint};
use crate::framing::score::{MAX_LIKELY_NUMBER, field_of, score};
use crate::framing::{Compression, Framing, MAX_RECORD_BYTES, SchemaId};
use crate::wire::stop_bits;

/// How much of one record is decompressed to be looked at.
const MAX_OPENED_BYTES: usize = 16 << 20;

/// Which outermost fields a well-formed record has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Shape {
    /// A bit for each field number, modulo `NUMBERS`, and the three marks below.
    pub bits: u64,
    pub known_fields: usize,
}

const NUMBERS: u64 = 61;
/// The frame proves itself: by a checksum, a header, or an unfinished field that will end just where it does.
const VOUCHED: u64 = 1 << 61;
const HAS_REPEAT: u64 = 1 << 62;
const HAS_UNKNOWN: u64 = 1 << 63;

impl Shape {
    const VOUCHED: Self = Self { bits: VOUCHED, known_fields: 2 };
    /// A tombstone, or a trailer that says nothing. Values often hold such bytes: a negative number has two tombstones.
    pub const FILLER: Self = Self { bits: VOUCHED, known_fields: 0 };

    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    /// Whether the start of a frame shows nothing that a long unknown field made of noise wouldn't.
    pub fn is_opaque(self) -> bool {
        self.known_fields == 0 && self.bits & (HAS_UNKNOWN | VOUCHED) == HAS_UNKNOWN
    }

    /// Whether it could be of a later version of the schema.
    pub fn is_plausible(self) -> bool {
        self.known_fields >= 2 && self.bits & HAS_REPEAT == 0
    }

    /// Whether it has something, and nothing that a writer of the type wouldn't write.
    pub fn is_regular(self) -> bool {
        self.bits != 0 && self.bits & (HAS_REPEAT | HAS_UNKNOWN) == 0
    }
}

/// What lies at some place. A shape is `None` if the record is malformed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Look {
    /// The data ends there.
    End,
    Whole {
        end: usize,
        shape: Option<Shape>,
    },
    /// The start of a frame that will go on to `end`, or further if its length is cut off.
    Partial {
        end: usize,
        shape: Option<Shape>,
    },
    /// Nothing that can start a frame.
    Lost,
}

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Unknown,
    Singular,
    Repeatable,
}

pub(super) struct Skimmer {
    pub framing: Framing,
    pub is_confluent: bool,
    message: Option<MessageType>,
    /// What each tag of one or two bytes is to the message, once it has been met.
    tags: Vec<Option<Tag>>,
    bodies: Bodies,
    opened: Vec<u8>,
    /// The work done, in fields.
    pub steps: usize,
}

fn tag_of(message: Option<&MessageType>, tag: u64) -> Tag {
    match message.map(|message| field_of(message.def(), tag >> 3, tag & 7)) {
        Some(Some((_, field))) if field.is_repeated => Tag::Repeatable,
        Some(Some(_)) => Tag::Singular,
        None if tag >> 3 <= MAX_LIKELY_NUMBER => Tag::Repeatable,
        _ => Tag::Unknown,
    }
}

/// Reads a field's tag and any varint after it, and gives the tag and the bytes that are still to come.
/// An error says whether the field may go on past `data`, in a payload of `size` bytes.
fn opening(data: &[u8], at: &mut usize, size: usize) -> Result<(u64, u64), bool> {
    let mut next = || match varint(&data[*at..]) {
        Varint::Value(value, bytes) => {
            *at += bytes;
            Ok(value)
        }
        Varint::Short => Err(data.len() < size),
        Varint::Overlong => Err(false),
    };
    let tag = next()?;
    match tag & 7 {
        _ if tag < 8 || tag > u64::from(u32::MAX) => Err(false),
        0 => next().map(|_| (tag, 0)),
        1 => Ok((tag, 8)),
        2 => next().map(|length| (tag, length)),
        3 | 4 => Ok((tag, 0)),
        5 => Ok((tag, 4)),
        _ => Err(false),
    }
}

/// Does what [`opening`] does if one word holds it all, as for most fields, or else nothing.
#[inline]
fn short_opening(data: &[u8], at: &mut usize) -> Option<(u64, u64)> {
    let word = u64::from_le_bytes(*data.get(*at..)?.first_chunk()?);
    let (tag, tag_bytes) = match word & 0x8080 {
        0x8080 => return None,
        0x0080 => (word & 0x7f | word >> 1 & 0x3f80, 2),
        _ => (word & 0x7f, 1),
    };
    let rest = word >> (8 * tag_bytes);
    let (bytes, length) = match tag & 7 {
        _ if tag < 8 => return None,
        0 => (tag_bytes + stop_bits(rest).trailing_zeros() as usize / 8 + 1, 0),
        1 => (tag_bytes, 8),
        2 if rest & 0x80 == 0 => (tag_bytes + 1, rest & 0x7f),
        5 => (tag_bytes, 4),
        _ => return None,
    };
    (bytes <= 8).then(|| {
        *at += bytes;
        (tag, length)
    })
}

impl Skimmer {
    pub fn new(framing: Framing, is_confluent: bool, compression: Compression, message: Option<MessageType>) -> Self {
        let tags = vec![None; 1 << 14];
        let bodies = Bodies::new(framing, is_confluent, compression, MAX_OPENED_BYTES);
        Self { framing, is_confluent, message, tags, bodies, opened: Vec::new(), steps: 0 }
    }

    #[inline]
    pub fn look(&mut self, data: &[u8], at: usize) -> Look {
        self.look_as(&data[at..], data, at)
    }

    /// Looks at the frame at `at` as if it began with `header`, which has a whole header or the rest of `data`.
    #[inline]
    pub fn look_as(&mut self, header: &[u8], data: &[u8], at: usize) -> Look {
        self.steps += 1;
        let rest = &data[at..];
        let (start, length) = match cut::length(self.framing, header) {
            _ if rest.is_empty() => return Look::End,
            Some(Varint::Value(0xffff_ffff, 4)) if self.framing != Framing::Varint => {
                return Look::Whole { end: at + 4, shape: Some(Shape::FILLER) };
            }
            Some(Varint::Value(length, start)) if length <= MAX_RECORD_BYTES as u64 => (start, length as usize),
            Some(Varint::Short) => return Look::Partial { end: data.len() + 1, shape: Some(Shape::default()) },
            _ => return Look::Lost,
        };
        let size = start + length + cut::trailer_bytes(self.framing);
        let (end, is_whole) = (at.saturating_add(size), size <= rest.len());
        let flag = if self.framing == Framing::Grpc { header[0] } else { 0 };
        let shape = if self.framing == Framing::TfRecord {
            Some(Shape::VOUCHED)
        } else if !is_whole {
            let present = &rest[start..];
            if flag > 0 || self.bodies.is_wrapped(present) {
                Some(Shape::default())
            } else {
                self.shape(present, length)
            }
        } else if flag != rest[0] && self.framing == Framing::Grpc {
            (flag == 0).then(|| self.shape(&rest[start..size], length)).flatten()
        } else if flag > 1 {
            let says_something = match flag {
                0x80 => rest[start..size].contains(&b':'),
                0x81 => self.bodies.is_wrapped(&rest[start..size]),
                _ => true,
            };
            self.bodies.trailer(&rest[..size]).ok().map(|_| if says_something { Shape::VOUCHED } else { Shape::FILLER })
        } else {
            self.open(&rest[..size], start..size)
        };
        if is_whole { Look::Whole { end, shape } } else { Look::Partial { end, shape } }
    }

    #[inline]
    pub fn open(&mut self, frame: &[u8], body: Range<usize>) -> Option<Shape> {
        self.opened.clear();
        let outcome = self.bodies.open(frame, body.clone(), &mut self.opened);
        self.steps += self.opened.len() / 8;
        match outcome {
            Ok(Payload::InPlace) => self.shape(&frame[body.clone()], body.len()),
            // No misplaced frame decompresses.
            Ok(Payload::Appended) if !self.opened.is_empty() => Some(Shape::VOUCHED),
            Ok(Payload::Appended) => Some(Shape::default()),
            Err(error) => {
                (error.kind() == crate::ErrorKind::Limit && !self.opened.is_empty()).then_some(Shape::VOUCHED)
            }
        }
    }

    /// Whether the record of a whole frame parses at every depth, as far as that can be told here.
    pub fn parses(&mut self, frame: &[u8]) -> bool {
        let Cut::Record { body, .. } = cut::cut(self.framing, frame, true, MAX_RECORD_BYTES) else { return true };
        self.steps += body.len() / 8;
        let is_bare =
            !self.is_confluent && self.framing != Framing::TfRecord && !self.bodies.is_wrapped(&frame[body.clone()]);
        !is_bare || self.framing == Framing::Grpc || score(self.message.as_ref(), &frame[body.clone()], body.len()).1
    }

    /// Walks the start of a payload of `size` bytes.
    fn shape(&mut self, data: &[u8], size: usize) -> Option<Shape> {
        let (mut at, mut shape, mut groups) = (0, Shape::default(), 0_usize);
        if self.is_confluent {
            match Header::read(data, size, None) {
                Ok(header) if header.id == SchemaId::Number(0) => (at, shape.bits) = (header.len, HAS_UNKNOWN),
                Ok(header) => (at, shape) = (header.len, Shape::VOUCHED),
                Err(error) => return (data.len() < size && error.offset() == Some(data.len())).then_some(shape),
            }
        }
        while at < data.len() {
            self.steps += 1;
            let (tag, length) = match short_opening(data, &mut at).map_or_else(|| opening(data, &mut at, size), Ok) {
                Ok((tag, length)) if length <= (size - at) as u64 => (tag, length as usize),
                Ok(_) => return None,
                Err(goes_on) => return goes_on.then_some(shape),
            };
            at += length;
            if groups == 0 {
                let bit = 1 << ((tag >> 3) % NUMBERS);
                let look_up = || tag_of(self.message.as_ref(), tag);
                let kind =
                    self.tags.get_mut(tag as usize).map_or_else(look_up, |kind| *kind.get_or_insert_with(look_up));
                shape.known_fields += usize::from(kind != Tag::Unknown);
                shape.bits |= match kind {
                    Tag::Unknown => bit | HAS_UNKNOWN,
                    Tag::Singular if shape.bits & bit != 0 => HAS_REPEAT,
                    _ => bit,
                };
            }
            groups = groups.checked_add_signed(isize::from(tag & 7 == 3) - isize::from(tag & 7 == 4))?;
        }
        if at == size && data.len() < size {
            shape.bits |= VOUCHED;
        }
        (groups == 0 || data.len() < size).then_some(shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_opening_is_read_as_any_other() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let mut byte = || random.u8(..) >> random.choice([0, 0, 1, 7]).unwrap() | random.choice([0, 0x80]).unwrap();
            let (data, mut fast, mut plain) = ([(); 12].map(|()| byte()), 1, 1);
            match short_opening(&data, &mut fast) {
                Some(field) => {
                    assert_eq!((Ok(field), fast), (opening(&data, &mut plain, data.len()), plain), "{data:x?}");
                    taken += 1;
                }
                None => assert_eq!(fast, 1),
            }
        }
        assert!(taken > 10_000);
    }
}
