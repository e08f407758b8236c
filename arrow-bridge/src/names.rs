//! The names and metadata that tie a stored column to its field.

use std::collections::HashMap;

use zeroparser::internal::WellKnownType;
use zeroparser::{Field, Kind, MessageType};

/// Metadata of a field's column: its number.
pub(crate) const FIELD_NUMBER: &str = "protobuf.field_number";
/// Metadata of a flattened column: the numbers of the fields around it, outermost first, with dots between.
pub(crate) const PARENT_NUMBERS: &str = "protobuf.parent_numbers";
/// Metadata of a renamed column: the name that it would have had.
pub(crate) const FIELD_NAME: &str = "protobuf.field_name";
/// Metadata of a column that is cast: the cast's word.
pub(crate) const CAST: &str = "protobuf.cast";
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

/// The name of `column` before any rename.
pub(crate) fn original(column: &arrow_schema::Field) -> &str {
    column.metadata().get(FIELD_NAME).unwrap_or(column.name())
}

/// The one field of a wrapper type or of `google.type.Decimal`, whose column may stand for the message.
pub(crate) fn wrapped(message: &MessageType) -> Option<Field> {
    let value = message.field_by_number(1).filter(|value| message.fields().len() == 1 && !value.is_repeated())?;
    let is_decimal = message.full_name() == "google.type.Decimal" && value.kind() == Kind::String;
    (is_decimal || message.well_known() == Some(WellKnownType::Wrapper)).then_some(value)
}
