//! The `zeroparser` module of Databricks' Zerobus SDK, which builds a borrowed message.

use anyhow::{Result, anyhow};
use arrow_array::BinaryArray;
use databricks_zerobus_ingest_sdk::zeroparser::MessageRegistry;
use databricks_zerobus_ingest_sdk::zeroparser::parser::ParsedMessage;
use databricks_zerobus_ingest_sdk::zeroparser::types::{FieldValueRef, ParsedMapValue};
use prost_reflect::{FieldDescriptor, MessageDescriptor};
use prost_types::DescriptorProto;

use crate::Lap;
use crate::reflect::descriptor;

/// Which getter reads a field. A message's type is an index into the list of types.
#[derive(Clone, Copy)]
enum Getter {
    Scalar,
    Scalars,
    Message(usize),
    Messages(usize),
    Map(Option<usize>),
}

type Getters = Vec<(i32, Getter)>;

/// Parses the records, and returns the sum of every value in them.
pub fn read(descriptor_set: &[u8], message: &str, records: &BinaryArray) -> Result<Lap> {
    let types = reachable(descriptor(descriptor_set, message)?);
    let registry = MessageRegistry::from_descriptor(&self_contained(&types));
    let getters: Vec<Getters> = types
        .iter()
        .map(|message| message.fields().map(|field| (field.number() as i32, getter(&types, &field))).collect())
        .collect();
    let records = records.clone();
    Ok(Box::new(move || {
        records.iter().flatten().try_fold(0u64, |sum, record| {
            let message = ParsedMessage::parse(record, &registry).map_err(|error| anyhow!("{error}"))?;
            Ok(sum.wrapping_add(sum_message(&message, &getters, 0)))
        })
    }))
}

/// `root`, then every message type that it can hold.
fn reachable(root: MessageDescriptor) -> Vec<MessageDescriptor> {
    let mut types = vec![root];
    let mut next = 0;
    while let Some(message) = types.get(next).cloned() {
        for inner in message.fields().filter_map(|field| field.kind().as_message().cloned()) {
            if !types.contains(&inner) {
                types.push(inner);
            }
        }
        next += 1;
    }
    types
}

fn type_index(types: &[MessageDescriptor], field: &FieldDescriptor) -> Option<usize> {
    types.iter().position(|message| field.kind().as_message() == Some(message))
}

/// The registry knows only the root and the types nested in it, so this nests a copy of each.
/// It hashes a type's name for each message that it parses, so short names favour it.
fn self_contained(types: &[MessageDescriptor]) -> DescriptorProto {
    let copy = |(index, message): (usize, &MessageDescriptor)| {
        let mut copy = message.descriptor_proto().clone();
        copy.name = Some(format!("T{index}"));
        copy.nested_type.clear();
        for field in &mut copy.field {
            let inner = message.get_field(field.number() as u32).and_then(|field| type_index(types, &field));
            field.type_name = inner.map(|index| format!(".T0.T{index}"));
        }
        copy
    };
    let nested_type: Vec<_> = types.iter().enumerate().map(copy).collect();
    DescriptorProto { nested_type: nested_type.clone(), ..nested_type[0].clone() }
}

fn getter(types: &[MessageDescriptor], field: &FieldDescriptor) -> Getter {
    match type_index(types, field) {
        Some(entry) if field.is_map() => Getter::Map(type_index(types, &types[entry].map_entry_value_field())),
        Some(inner) if field.is_list() => Getter::Messages(inner),
        Some(inner) => Getter::Message(inner),
        None if field.is_list() => Getter::Scalars,
        None => Getter::Scalar,
    }
}

fn sum_message(message: &ParsedMessage<'_>, getters: &[Getters], index: usize) -> u64 {
    let sum_field = |&(number, getter): &(i32, Getter)| match getter {
        Getter::Scalar => message.get_scalar(number).map_or(0, scalar),
        Getter::Scalars => message.get_repeated_scalars(number).iter().map(scalar).fold(0, u64::wrapping_add),
        Getter::Message(inner) => message.get_message(number).map_or(0, |value| sum_message(value, getters, inner)),
        Getter::Messages(inner) => {
            let values = message.get_repeated_messages(number).iter();
            values.map(|value| sum_message(value, getters, inner)).fold(0, u64::wrapping_add)
        }
        Getter::Map(inner) => message.get_map_entries(number).fold(0u64, |sum, (key, value)| {
            let value = match value {
                ParsedMapValue::Scalar(value) => scalar(value),
                ParsedMapValue::Message(value) => inner.map_or(0, |inner| sum_message(value, getters, inner)),
            };
            sum.wrapping_add(scalar(&key.to_field_value())).wrapping_add(value)
        }),
    };
    getters[index].iter().map(sum_field).fold(0, u64::wrapping_add)
}

/// The same summand as zeroparser's side of the benchmark takes from each value.
#[inline]
fn scalar(value: &FieldValueRef<'_>) -> u64 {
    match *value {
        FieldValueRef::Bool(value) => value.into(),
        FieldValueRef::Int32(value) => value as u64,
        FieldValueRef::Int64(value) => value as u64,
        FieldValueRef::UInt32(value) => value.into(),
        FieldValueRef::UInt64(value) => value,
        FieldValueRef::Float(value) => value.to_bits().into(),
        FieldValueRef::Double(value) => value.to_bits(),
        FieldValueRef::String(value) => value.len() as u64,
        FieldValueRef::Bytes(value) => value.len() as u64,
    }
}
