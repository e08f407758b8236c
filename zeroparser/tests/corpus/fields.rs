//! A parsed message in the notation of the corpus's `fields`. The bridge's tests use it too.

use serde_json::{Value as Json, json};
use zeroparser::{Message, UnknownField, Value, WireValue};
use zeroparser_corpus::wire::{bytes_field, number_field, to_hex, varint};

pub fn fields(message: Message<'_, '_>) -> Json {
    let mut found: Json =
        message.fields().map(|(field, value)| (field.number().to_string(), notation(value))).collect();
    let unknown: Vec<u8> = message.unknown_fields().flat_map(encoded).collect();
    if !unknown.is_empty() {
        found["unknown"] = to_hex(&unknown).into();
    }
    found
}

pub fn notation(value: Value<'_, '_>) -> Json {
    match value {
        Value::Bool(value) => value.into(),
        Value::I32(value) | Value::Enum(value) => value.into(),
        Value::U32(value) => value.into(),
        Value::I64(value) => value.to_string().into(),
        Value::U64(value) => value.to_string().into(),
        Value::F32(value) => real(value.into()),
        Value::F64(value) => real(value),
        Value::String(text) => text.into(),
        Value::UncheckedString(text) => str::from_utf8(text).map_or_else(|_| bytes(text), Json::from),
        Value::Bytes(value) => bytes(value),
        Value::Message(message) => fields(message),
        Value::List(list) => list.iter().map(notation).collect(),
        Value::Map(map) => object(map.iter().map(|(key, value)| (notation(key), notation(value))).collect()),
        other => panic!("no notation for {other:?}"),
    }
}

pub fn real(value: f64) -> Json {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}

pub fn bytes(value: &[u8]) -> Json {
    json!({ "$bytes": to_hex(value) })
}

/// A map's entries, whose keys must be unique.
pub fn object(entries: Vec<(Json, Json)>) -> Json {
    let key_text = |key: &Json| key.as_str().map_or_else(|| key.to_string(), str::to_owned);
    let object: serde_json::Map<_, _> = entries.iter().map(|(key, value)| (key_text(key), value.clone())).collect();
    assert_eq!(object.len(), entries.len(), "a key repeats in {entries:?}");
    object.into()
}

fn encoded(field: UnknownField<'_>) -> Vec<u8> {
    let tag = |wire_type: u64| varint(u64::from(field.number) << 3 | wire_type);
    match field.value {
        WireValue::Varint(value) => number_field(field.number, value),
        WireValue::Bytes(body) => bytes_field(field.number, body),
        WireValue::Fixed64(value) => [&tag(1), &value.to_le_bytes()[..]].concat(),
        WireValue::Fixed32(value) => [&tag(5), &value.to_le_bytes()[..]].concat(),
        WireValue::Group(body) => [&tag(3), body, &tag(4)].concat(),
        other => panic!("no encoding for {other:?}"),
    }
}
