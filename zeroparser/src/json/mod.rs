//! ProtoJSON, the canonical JSON form of a message.

mod names;
mod number;
mod otlp;
mod parse;
mod print;
mod syntax;
mod text;
mod time;

pub(crate) use names::JsonNames;
pub(crate) use number::{integer_bits, write_float, write_integer};
pub use parse::JsonParser;
pub use print::JsonPrinter;
pub(crate) use text::{drives_terminal, excerpt};

use crate::schema::tables::{EnumDef, MessageDef, WellKnownType};
use crate::{Error, ErrorKind, MessageType, SchemaError};

/// The well-known type that a message is, if ProtoJSON gives it a form of its own.
pub(crate) fn special_form(message: &MessageDef) -> Option<WellKnownType> {
    message.well_known.filter(|known| !matches!(known, WellKnownType::Date | WellKnownType::TimeOfDay))
}

fn is_null_value(definition: &EnumDef) -> bool {
    definition.full_name == "google.protobuf.NullValue"
}

/// The type that an `Any` names: one of `root`'s schema, or a well-known type that it doesn't import.
pub(crate) fn any_type(root: &MessageType, url: &str) -> Result<MessageType, String> {
    let Some((_, name)) = url.rsplit_once('/') else {
        return Err(format!("the type URL {} of an Any has no slash", text::excerpt(url)));
    };
    let found = root.schema().find(name);
    #[cfg(feature = "proto")]
    let found = found.or_else(|| crate::Schema::well_known()?.find(name));
    found.ok_or_else(|| {
        format!("an Any holds {}, which is not in the schema; add the file that defines it", text::excerpt(name))
    })
}

/// The levels of nesting left inside a message that may itself hold `levels`.
#[inline]
pub(crate) fn descend(levels: usize) -> Result<usize, Error> {
    levels
        .checked_sub(1)
        .ok_or_else(|| Error::new(ErrorKind::Limit, "messages nest deeper than the limit (`with_max_depth`)"))
}

/// The error for a field that `message` lacks, with the nearest of the `known` names.
#[cold]
pub(crate) fn unknown_name<'a>(message: &MessageDef, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let problem = format!("{} has no field {}", message.full_name, excerpt(name));
    // Comparing names costs the product of their lengths.
    let start: String = name.chars().take(100).collect();
    let cause = SchemaError::not_found(&problem, &start, known).to_string().replace(char::is_control, "\u{fffd}");
    Error::new(ErrorKind::UnknownField, cause)
}

/// Where `part` starts in `whole`, of which it is a slice.
fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}
