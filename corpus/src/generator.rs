//! Random records in every form that the wire allows.

use std::sync::Arc;

use fastrand::Rng;

use crate::descriptor::{Field, Shapes, shapes};
use crate::wire::{number_field, varint};

mod wire_type {
    pub const VARINT: u32 = 0;
    pub const FIXED64: u32 = 1;
    pub const LENGTH: u32 = 2;
    pub const START_GROUP: u32 = 3;
    pub const END_GROUP: u32 = 4;
    pub const FIXED32: u32 = 5;
}

/// Values of `FieldDescriptorProto.Type`.
mod kind {
    pub const DOUBLE: i32 = 1;
    pub const FLOAT: i32 = 2;
    pub const FIXED64: i32 = 6;
    pub const FIXED32: i32 = 7;
    pub const STRING: i32 = 9;
    pub const GROUP: i32 = 10;
    pub const MESSAGE: i32 = 11;
    pub const BYTES: i32 = 12;
    pub const ENUM: i32 = 14;
    pub const SFIXED32: i32 = 15;
    pub const SFIXED64: i32 = 16;
}

/// Each is repeated, to give lengths on both sides of the decoders' fixed-width copies.
const TEXTS: [(&str, usize); 9] = [
    ("", 1),
    ("a", 1),
    ("b", 1),
    ("größe", 1),
    ("数据🚀", 1),
    ("quote\"\\\n\0", 1),
    ("x", 31),
    ("é", 17),
    ("long ", 40),
];
const REALS: [f64; 7] = [0.0, -0.0, 1.5, -1e30, 1e-30, f64::INFINITY, f64::NAN];
/// No schema of the corpus has this field.
const UNKNOWN_NUMBER: u32 = 900;

/// Writes irregular records: fields shuffled and repeated, messages split, varints padded, lists
/// packed or not, and unknown fields between. The same seed gives the same records.
///
/// ```
/// use zeroparser_corpus::{Generator, OPEN};
///
/// let mut generator = Generator::new(OPEN.descriptor_set, OPEN.message, 1);
/// let valid = generator.record();
/// let mixed = generator.records(100, 0.25);
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    shapes: Arc<Shapes>,
    root: String,
    random: Rng,
}

impl Generator {
    /// A generator of the message with this full name. It panics if the descriptor set lacks it.
    pub fn new(descriptor_set: &[u8], message: &str, seed: u64) -> Self {
        let (shapes, root) = (shapes(descriptor_set), format!(".{message}"));
        assert!(shapes.contains_key(&root), "the descriptor set has no message {message}");
        Self { shapes: Arc::new(shapes), root, random: Rng::with_seed(seed) }
    }

    /// Starts again from another seed, without reading the schema again.
    pub fn reseed(&mut self, seed: u64) {
        self.random.seed(seed);
    }

    /// A record that parses. It may lack required fields, or hold NaN in a `Struct`.
    pub fn record(&mut self) -> Vec<u8> {
        Writer { shapes: &self.shapes, random: &mut self.random }.message(&self.root, 0)
    }

    /// A record that was cut short, or had a bit flipped or a byte removed. It may still parse.
    pub fn damaged_record(&mut self) -> Vec<u8> {
        let mut record = self.record();
        if !record.is_empty() {
            let at = below(&mut self.random, record.len());
            match self.random.u8(..10) {
                0..3 => record.truncate(at),
                3 => _ = record.remove(at),
                _ => record[at] ^= 1 << self.random.u8(..8),
            }
        }
        record
    }

    /// `count` records, of which about the share `damaged` are damaged.
    pub fn records(&mut self, count: usize, damaged: f64) -> Vec<Vec<u8>> {
        (0..count).map(|_| if self.random.f64() < damaged { self.damaged_record() } else { self.record() }).collect()
    }
}

/// Drawn as a `u32`, so that a seed means the same on every pointer width.
fn below(random: &mut Rng, bound: usize) -> usize {
    random.u32(..bound as u32) as usize
}

struct Writer<'a> {
    shapes: &'a Shapes,
    random: &'a mut Rng,
}

impl Writer<'_> {
    fn message(&mut self, name: &str, depth: u32) -> Vec<u8> {
        if matches!(name, ".google.protobuf.Timestamp" | ".google.protobuf.Duration") {
            let nanos = self.random.u64(..1_000_000) * 1000;
            return [number_field(1, self.bits(36)), number_field(2, nanos)].concat();
        }
        let shape = &self.shapes[name];
        let most = if shape.fields.is_empty() { 0 } else { (shape.fields.len() + 2).min(30 >> depth) };
        let count = below(self.random, most + 1);
        let mut chosen: Vec<&Field> =
            (0..count).map(|_| &shape.fields[below(self.random, shape.fields.len())]).collect();
        if self.random.bool() {
            chosen.sort_by_key(|field| field.number);
        }
        let write = if shape.is_message_set { Self::set_item } else { Self::field };
        let mut parts: Vec<Vec<u8>> = chosen.into_iter().map(|field| write(self, field, depth + 1)).collect();
        // Google's runtimes disagree on a map entry that holds an unknown field.
        if self.chance(0.1) && !shape.is_map_entry && !shape.is_message_set {
            let at = below(self.random, parts.len() + 1);
            parts.insert(at, self.unknown_field());
        }
        parts.concat()
    }

    fn field(&mut self, field: &Field, depth: u32) -> Vec<u8> {
        let body = match field.kind {
            kind::GROUP | kind::MESSAGE => self.message(&field.type_name, depth),
            kind::STRING => {
                let (text, times) = self.pick(&TEXTS);
                text.repeat(times).into_bytes()
            }
            kind::BYTES => {
                let length = self.pick(&[0, 1, 16, 33, 200]);
                self.bytes(length)
            }
            _ if field.is_repeated() && self.chance(0.6) => {
                (0..self.pick(&[0, 1, 3, 9, 70])).flat_map(|_| self.scalar(field).1).collect()
            }
            _ => {
                let (wire_type, value) = self.scalar(field);
                return [self.tag(field.number, wire_type), value].concat();
            }
        };
        if field.kind == kind::GROUP || field.is_delimited() {
            self.group(field.number, body)
        } else {
            self.length_prefixed(field.number, body)
        }
    }

    fn set_item(&mut self, field: &Field, depth: u32) -> Vec<u8> {
        let body = self.message(&field.type_name, depth);
        let mut parts = [number_field(2, field.number.into()), self.length_prefixed(3, body)];
        if self.chance(0.2) {
            parts.reverse();
        }
        self.group(1, parts.concat())
    }

    fn unknown_field(&mut self) -> Vec<u8> {
        let bytes = self.bytes(4);
        match self.random.u8(..4) {
            0 => number_field(UNKNOWN_NUMBER, self.bits(64)),
            1 => self.length_prefixed(UNKNOWN_NUMBER, bytes),
            2 => self.group(UNKNOWN_NUMBER, number_field(1, 1)),
            _ => [self.tag(UNKNOWN_NUMBER, wire_type::FIXED32), bytes].concat(),
        }
    }

    fn scalar(&mut self, field: &Field) -> (u32, Vec<u8>) {
        match field.kind {
            kind::FLOAT => (wire_type::FIXED32, (self.pick(&REALS) as f32).to_le_bytes().into()),
            kind::DOUBLE => (wire_type::FIXED64, self.pick(&REALS).to_le_bytes().into()),
            kind::FIXED32 | kind::SFIXED32 if self.random.bool() => (wire_type::FIXED32, vec![0; 4]),
            kind::FIXED32 | kind::SFIXED32 => (wire_type::FIXED32, self.bytes(4)),
            kind::FIXED64 | kind::SFIXED64 => (wire_type::FIXED64, self.bytes(8)),
            _ => {
                let is_small = field.kind == kind::ENUM || self.chance(0.4);
                let value = if is_small { self.random.u64(..3) } else { self.bits(64) };
                (wire_type::VARINT, self.varint(value, 10))
            }
        }
    }

    fn group(&mut self, number: u32, body: Vec<u8>) -> Vec<u8> {
        [self.tag(number, wire_type::START_GROUP), body, self.tag(number, wire_type::END_GROUP)].concat()
    }

    fn length_prefixed(&mut self, number: u32, body: Vec<u8>) -> Vec<u8> {
        [self.tag(number, wire_type::LENGTH), self.varint(body.len() as u64, 5), body].concat()
    }

    fn tag(&mut self, number: u32, wire_type: u32) -> Vec<u8> {
        self.varint((number << 3 | wire_type).into(), 5)
    }

    /// A varint that is now and then padded, to at most `widest` bytes.
    fn varint(&mut self, value: u64, widest: usize) -> Vec<u8> {
        let mut bytes = varint(value);
        let length = bytes.len();
        if length < widest && self.chance(0.03) {
            bytes[length - 1] |= 0x80;
            bytes.resize(length + below(self.random, widest - length), 0x80);
            bytes.push(0);
        }
        bytes
    }

    /// A number of 1 to `most` bits, each width as likely as the others.
    fn bits(&mut self, most: u32) -> u64 {
        self.random.u64(..) >> (64 - self.random.u32(1..=most))
    }

    fn bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.random.u8(..)).collect()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[below(self.random, choices.len())]
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.f64() < probability
    }
}
