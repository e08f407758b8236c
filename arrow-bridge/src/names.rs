//! The names and metadata that tie a stored column to its field.

use std::collections::HashMap;

use zeroparser::{Field, MessageType};

/// Metadata of a field's column: its number.
pub(crate) const FIELD_NUMBER: &str = "protobuf.field_number";
/// Metadata of a column that names a oneof's member: the oneof's name.
pub(crate) const ONEOF: &str = "protobuf.oneof";
/// Metadata of a column that is not part of the row's message: `meta` or `keep`.
pub(crate) const CONTEXT: &str = "protobuf.context";
/// The column that holds unknown fields.
pub(crate) const UNKNOWN: &str = "_unknown";

/// The fields of `message` in column order, each with its column's name. An extension whose short
/// name clashes has its full name, with `_` for `.`.
pub(crate) fn columns(message: &MessageType) -> Vec<(String, Field)> {
    let fields: Vec<_> = message.fields().collect();
    let mut uses = HashMap::<&str, usize>::new();
    for field in &fields {
        *uses.entry(field.name()).or_default() += 1;
    }
    let name = |field: &Field| match field.is_extension() && uses[field.name()] > 1 {
        true => field.full_name().replace('.', "_"),
        false => field.name().to_owned(),
    };
    fields.iter().map(|field| (name(field), field.clone())).collect()
}
