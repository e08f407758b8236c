//! OpenTelemetry's `AnyValue` as text.
//!
//! A string is itself, bytes are base64, and no value is empty. Anything else is its JSON.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Portable, WireType};
use zeroparser::{Error, Message, MessageType, Parser, Value};

use crate::Unknown;
use crate::decode::block::{Block, CHUNK, Chunk, Width};
use crate::decode::store::{Bytes, Nested, Store, Text, TextRule, Zeros, join_pieces, note_unknown};

const STRING: u32 = WireType::Length.tag(1);
const BOOL: u32 = WireType::Varint.tag(2);
const INT: u32 = WireType::Varint.tag(3);
const DOUBLE: u32 = WireType::Fixed64.tag(4);
/// The number of `AnyValue`'s field for a list of keys and values.
const KVLIST: u32 = 6;

pub(super) struct AnyText {
    message: MessageType,
    path: String,
    levels: usize,
    refuses_unknown: bool,
    parser: Parser,
    values: Bytes,
    joined: Vec<u8>,
    text: Vec<u8>,
}

impl AnyText {
    pub fn store(message: &MessageType, path: &str, levels: usize, unknown: Unknown) -> Store {
        Store::Nested(Box::new(Self {
            message: message.clone(),
            path: path.to_owned(),
            levels,
            refuses_unknown: unknown == Unknown::Error,
            parser: Parser::new(message).with_max_depth(levels),
            values: Bytes::new(Some(Text { rule: TextRule::Checked, path: format!("{path}.string_value") })),
            joined: Vec::new(),
            text: Vec::new(),
        }))
    }

    /// Copies strings straight from the input, many at once.
    fn append_strings(&mut self, first: usize, spans: &[u64], block: &mut Block) {
        match block.accelerated {
            _ if spans.is_empty() => {}
            Some(cpu) => self.values.append(cpu, &Chunk::of(first, spans), block),
            None => self.values.append(Portable, &Chunk::of(first, spans), block),
        }
    }

    /// Leaves the text of any value in `self.text`.
    fn spell(&mut self, chunk: Chunk, index: usize, block: &mut Block) -> Result<(), Error> {
        self.text.clear();
        let span = Span(chunk.cells[index]);
        let value = match sole_number(block.data, span).filter(|_| chunk.pieces.is_empty()) {
            Some(number) => Some((0, number)),
            None => {
                join_pieces(&self.message, self.levels, chunk.pieces_of(index), block.data, &mut self.joined)?;
                let message = self.parser.parse(&self.joined)?;
                note_unknown(message, self.refuses_unknown, span.start(), block)?;
                member(message)
            }
        };
        match value {
            None => {}
            Some((_, Value::String(text))) => self.text.extend_from_slice(text.as_bytes()),
            Some((_, Value::Bytes(bytes))) => self.text = STANDARD.encode(bytes).into_bytes(),
            Some((_, Value::F64(number))) if !number.is_finite() => self.text.extend(word(number).bytes()),
            other => write_json(other, &mut self.text),
        }
        Ok(())
    }
}

/// The string of a value that holds nothing else. It is empty for a value that holds nothing.
#[inline]
fn sole_string(data: &[u8], value: Span) -> Option<Span> {
    if value.is_empty() {
        return Some(value);
    }
    let is_string = u32::from(data[value.start()]) == STRING;
    wire::read_length(data, value.start() + 1, value.end()).filter(|text| is_string && text.end() == value.end())
}

/// The number or bool of a value that holds nothing else.
fn sole_number<'a>(data: &[u8], value: Span) -> Option<Value<'a, 'a>> {
    let field = wire::read_field(data, value.start(), value.end(), 0).ok().filter(|field| field.whole == value)?;
    match field.tag {
        BOOL => Some(Value::Bool(field.bits != 0)),
        INT => Some(Value::I64(field.bits as i64)),
        DOUBLE => Some(Value::F64(f64::from_bits(field.bits))),
        _ => None,
    }
}

/// The number and the value of the member of an `AnyValue` that is set.
fn member<'p, 'w>(any: Message<'p, 'w>) -> Option<(u32, Value<'p, 'w>)> {
    any.fields().next().map(|(field, value)| (field.number(), value))
}

/// The name of a double that JSON has no number for.
fn word(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

fn write_json(value: Option<(u32, Value)>, out: &mut Vec<u8>) {
    let written = match value {
        Some((_, Value::String(text))) => serde_json::to_writer(out, text),
        Some((_, Value::Bytes(bytes))) => serde_json::to_writer(out, &STANDARD.encode(bytes)),
        Some((_, Value::Bool(truth))) => serde_json::to_writer(out, &truth),
        Some((_, Value::I64(number))) => serde_json::to_writer(out, &number),
        Some((_, Value::F64(number))) if number.is_finite() => serde_json::to_writer(out, &number),
        Some((_, Value::F64(number))) => serde_json::to_writer(out, word(number)),
        Some((number, Value::Message(list))) => return write_items(list, number == KVLIST, out),
        _ => serde_json::to_writer(out, &()),
    };
    written.expect("JSON can be written to memory");
}

/// Writes an `ArrayValue`, or a `KeyValueList` as an object.
fn write_items(list: Message, are_pairs: bool, out: &mut Vec<u8>) {
    out.push(if are_pairs { b'{' } else { b'[' });
    if let Some((_, Value::List(items))) = member(list) {
        for item in items.iter() {
            let Value::Message(item) = item else { continue };
            let (mut key, mut value) = ("", (!are_pairs).then_some(item));
            if are_pairs {
                item.fields().for_each(|(_, part)| match part {
                    Value::String(text) => key = text,
                    Value::Message(any) => value = Some(any),
                    _ => {}
                });
                write_json(Some((0, Value::String(key))), out);
                out.push(b':');
            }
            write_json(value.and_then(member), out);
            out.push(b',');
        }
    }
    out.pop_if(|last| *last == b',');
    out.push(if are_pairs { b'}' } else { b']' });
}

impl Nested for AnyText {
    fn width(&self) -> Width {
        Width::fixed(4)
    }

    fn append_chunk(&mut self, chunk: Chunk, block: &mut Block) {
        let (mut strings, mut waiting) = ([0; CHUNK], 0);
        for (index, &cell) in chunk.cells.iter().enumerate() {
            if let Some(string) = sole_string(block.data, Span(cell)).filter(|_| chunk.pieces.is_empty()) {
                strings[index] = string.0;
                continue;
            }
            self.append_strings(chunk.first + waiting, &strings[waiting..index], block);
            waiting = index + 1;
            match self.spell(chunk, index, block) {
                Ok(()) => self.values.push(chunk.first + index, &self.text, block),
                Err(error) => block.fault(chunk.first + index, error.within(&self.path)),
            }
        }
        self.append_strings(chunk.first + waiting, &strings[waiting..chunk.cells.len()], block);
    }

    fn remove(&mut self, ranges: &[Range<usize>]) {
        self.values.remove(ranges);
    }

    fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        self.values.finish(rows, nulls, zeros)
    }
}
