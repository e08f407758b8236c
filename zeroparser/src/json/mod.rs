//! ProtoJSON, the canonical JSON form of a message.

mod names;
mod number;
mod parse;
mod print;
mod syntax;
mod text;
mod time;

pub(crate) use names::JsonNames;
pub use parse::JsonParser;
pub use print::JsonPrinter;

use crate::schema::tables::{EnumDef, MessageDef, WellKnownType};
use crate::{Error, ErrorKind, MessageType};

/// The well-known type that a message is, if ProtoJSON gives it a form of its own.
fn special_form(message: &MessageDef) -> Option<WellKnownType> {
    message.well_known.filter(|known| !matches!(known, WellKnownType::Date | WellKnownType::TimeOfDay))
}

fn is_null_value(definition: &EnumDef) -> bool {
    definition.full_name == "google.protobuf.NullValue"
}

/// The type that an `Any` names: one of `root`'s schema, or a well-known type that it doesn't import.
fn any_type(root: &MessageType, url: &str) -> Result<MessageType, String> {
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
fn descend(levels: usize) -> Result<usize, Error> {
    levels
        .checked_sub(1)
        .ok_or_else(|| Error::new(ErrorKind::Limit, "messages nest deeper than the limit (`with_max_depth`)"))
}

/// Where `part` starts in `whole`, of which it is a slice.
fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}
