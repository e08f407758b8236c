//! Recognises Google's well-known types by name and by shape.

use super::Kind;
use super::tables::{FieldDef, MessageDef, Tables, WellKnownType};

/// Marks the well-known types. A namesake with other fields stays a plain message.
pub(super) fn mark(tables: &mut Tables) {
    let found: Vec<_> = tables.messages.iter().map(|message| recognise(tables, message)).collect();
    // Struct, Value and ListValue contain each other, so one impostor spoils all three.
    let is_json = |known: &WellKnownType| {
        matches!(known, WellKnownType::Struct | WellKnownType::Value | WellKnownType::ListValue)
    };
    let json_is_whole = found.iter().flatten().copied().filter(is_json).count() == 3;
    for (message, known) in tables.messages.iter_mut().zip(found) {
        message.well_known = known.filter(|known| json_is_whole || !is_json(known));
    }
}

fn recognise(tables: &Tables, message: &MessageDef) -> Option<WellKnownType> {
    use WellKnownType::*;
    let (known, shape): (_, &[&str]) = match message.full_name.strip_prefix("google.")? {
        "protobuf.Any" => (Any, &["string", "bytes"]),
        "protobuf.Timestamp" => (Timestamp, &["int64", "int32"]),
        "protobuf.Duration" => (Duration, &["int64", "int32"]),
        "protobuf.FieldMask" => (FieldMask, &["repeated string"]),
        "protobuf.Struct" => (Struct, &["map string google.protobuf.Value"]),
        "protobuf.ListValue" => (ListValue, &["repeated google.protobuf.Value"]),
        "protobuf.Value" => (
            Value,
            &[
                "google.protobuf.NullValue",
                "double",
                "string",
                "bool",
                "google.protobuf.Struct",
                "google.protobuf.ListValue",
            ],
        ),
        "protobuf.DoubleValue" => (Wrapper, &["double"]),
        "protobuf.FloatValue" => (Wrapper, &["float"]),
        "protobuf.Int64Value" => (Wrapper, &["int64"]),
        "protobuf.UInt64Value" => (Wrapper, &["uint64"]),
        "protobuf.Int32Value" => (Wrapper, &["int32"]),
        "protobuf.UInt32Value" => (Wrapper, &["uint32"]),
        "protobuf.BoolValue" => (Wrapper, &["bool"]),
        "protobuf.StringValue" => (Wrapper, &["string"]),
        "protobuf.BytesValue" => (Wrapper, &["bytes"]),
        "type.Date" => (Date, &["int32"; 3]),
        "type.TimeOfDay" => (TimeOfDay, &["int32"; 4]),
        _ => return None,
    };
    let oneof = (known == Value).then_some(0);
    let fits = |((field, number), expected): ((&FieldDef, u32), &&str)| {
        field.number == number
            && message.declared[number as usize - 1] == number - 1
            && field.oneof == oneof
            && describe(tables, field).is_some_and(|found| found == *expected)
    };
    (message.fields.len() == shape.len()
        && !message.is_map_entry
        && message.fields.iter().zip(1..).zip(shape).all(fits))
    .then_some(known)
}

/// A field's type in the notation of the shapes above, if it is as plain as Google's fields are.
fn describe(tables: &Tables, field: &FieldDef) -> Option<String> {
    let has_default = field.default_bits != 0 || !field.default_bytes.is_empty();
    let is_unchecked = field.kind == Kind::String && !field.checks_utf8;
    if has_default || is_unchecked || field.is_required || field.is_extension || field.is_closed_enum {
        return None;
    }
    let name = match field.kind {
        Kind::Message if field.is_map => {
            let entry = &tables.messages[field.type_id as usize].fields;
            return Some(format!("map {} {}", describe(tables, &entry[0])?, describe(tables, &entry[1])?));
        }
        Kind::Message => tables.messages[field.type_id as usize].full_name.clone(),
        Kind::Enum => tables.enums[field.type_id as usize].full_name.clone(),
        kind => kind.to_string(),
    };
    Some(if field.is_repeated { format!("repeated {name}") } else { name })
}
