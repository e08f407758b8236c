//! Encodes a parsed message again, with everything that occurred twice merged.

use super::{Message, Value, WireValue};
use crate::Kind;
use crate::schema::tables::{FieldDef, Tables};
use crate::wire::envelope::{Envelope, write_bytes, write_number, write_tag};
use crate::wire::{WireType, zigzag};

/// Appends `message` as Google's runtimes write it: its fields by number, then the unknown ones.
pub fn write_message(message: Message, out: &mut Vec<u8>) {
    for (field, value) in message.fields() {
        write_field(message.tables(), field.def, value, out);
    }
    for field in message.unknown_fields() {
        let mut number = |wire_type, bits| {
            write_tag(out, wire_type, field.number);
            write_number(out, wire_type, bits);
        };
        match field.value {
            WireValue::Varint(bits) => number(WireType::Varint, bits),
            WireValue::Fixed64(bits) => number(WireType::Fixed64, bits),
            WireValue::Fixed32(bits) => number(WireType::Fixed32, bits.into()),
            WireValue::Bytes(bytes) => write_bytes(out, field.number, bytes),
            WireValue::Group(bytes) => {
                let envelope = Envelope::group(out, field.number);
                out.extend_from_slice(bytes);
                envelope.close(out);
            }
        }
    }
}

fn write_field(tables: &Tables, field: &FieldDef, value: Value, out: &mut Vec<u8>) {
    match value {
        Value::List(list) if field.is_packed => {
            let envelope = Envelope::length(out, field.number);
            list.iter().for_each(|element| write_number(out, field.kind.wire_type(), bits(field.kind, element)));
            envelope.close(out);
        }
        Value::List(list) => list.iter().for_each(|element| write_field(tables, field, element, out)),
        Value::Map(map) => {
            let entry = &tables.messages[field.type_id as usize].fields;
            for (key, value) in map.iter() {
                let envelope = Envelope::length(out, field.number);
                write_field(tables, &entry[0], key, out);
                // An empty message may have been absent, and writing it would add a level of nesting.
                if !matches!(value, Value::Message(message) if message.fields().count() + message.unknown_fields().len() == 0)
                {
                    write_field(tables, &entry[1], value, out);
                }
                envelope.close(out);
            }
        }
        Value::Message(message) => {
            let envelope = field.open_message(out);
            write_message(message, out);
            envelope.close(out);
        }
        Value::String(text) => write_bytes(out, field.number, text.as_bytes()),
        Value::UncheckedString(bytes) | Value::Bytes(bytes) => write_bytes(out, field.number, bytes),
        number => {
            write_tag(out, field.kind.wire_type(), field.number);
            write_number(out, field.kind.wire_type(), bits(field.kind, number));
        }
    }
}

fn bits(kind: Kind, number: Value) -> u64 {
    match number {
        Value::I32(value) if kind == Kind::Sint32 => zigzag(value.into()),
        Value::I64(value) if kind == Kind::Sint64 => zigzag(value),
        Value::I32(value) | Value::Enum(value) => value as u64,
        Value::I64(value) => value as u64,
        Value::U32(value) => value.into(),
        Value::U64(value) => value,
        Value::F32(value) => value.to_bits().into(),
        Value::F64(value) => value.to_bits(),
        Value::Bool(value) => value.into(),
        _ => unreachable!("only numbers are packed or left over"),
    }
}

impl FieldDef {
    /// Starts one value of a message field, in whichever form the field has.
    pub(crate) fn open_message(&self, out: &mut Vec<u8>) -> Envelope {
        match self.kind {
            Kind::Group => Envelope::group(out, self.number),
            _ if self.is_message_set_item => Envelope::message_set_item(out, self.number),
            _ => Envelope::length(out, self.number),
        }
    }
}
