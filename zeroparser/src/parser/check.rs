//! The plain walk over a record, which finds its first fault in wire order and names the field.
//!
//! The fast loops only notice that something is wrong, and come here for the explanation.

use super::routes::Op;
use crate::schema::tables::{MessageDef, Tables};
use crate::wire::{self, Damage, Flaw, RawField, Span};
use crate::{Error, ErrorKind, MessageType};

/// Checks the message at `span` of `data`, which may hold `levels` more levels of nesting.
/// The error's offset counts from the start of `data`.
pub fn check_message(message: &MessageType, data: &[u8], span: Span, levels: usize) -> Result<(), Error> {
    check(&message.tables, message.def(), data, span, levels)
}

/// Refuses a record that is too large for protobuf, and for a [`Span`].
pub fn check_size(record: &[u8]) -> Result<(), Error> {
    if record.len() > wire::LARGEST_RECORD {
        return Err(Error::new(ErrorKind::Limit, "a record of 2 GiB or more is past protobuf's own limit"));
    }
    Ok(())
}

pub(crate) fn check(tables: &Tables, def: &MessageDef, data: &[u8], span: Span, levels: usize) -> Result<(), Error> {
    let (routes, mut at) = (def.routes(), span.start());
    while at < span.end() {
        let mut raw =
            wire::read_field(data, at, span.end(), levels).map_err(|flaw| in_field_at(def, data, at, flaw))?;
        at = raw.whole.end();
        if def.is_message_set {
            raw = wire::message_set_item(data, &raw).unwrap_or(raw);
        }
        let route = routes.get(raw.tag);
        if matches!(route.op, Op::Bytes | Op::Group | Op::CheckedString | Op::Packed) {
            let name = &def.fields[route.rank()].name;
            check_body(tables, def, route, data, &raw, levels).map_err(|error| error.within(name))?;
        }
    }
    Ok(())
}

#[inline]
fn check_body(
    tables: &Tables,
    def: &MessageDef,
    route: super::Head,
    data: &[u8],
    raw: &RawField,
    levels: usize,
) -> Result<(), Error> {
    let field = &def.fields[route.rank()];
    match route.op {
        Op::Packed => wire::check_packed(data, raw.body, field.kind.wire_type()).map_err(Flaw::into_error),
        Op::CheckedString => {
            wire::find_invalid_utf8(data, raw.body).map_or(Ok(()), |at| Err(Damage::Utf8.at(at).into_error()))
        }
        _ if !field.kind.is_message() => Ok(()),
        _ if levels == 0 => Err(Damage::TooDeep.at(raw.whole.start()).into_error()),
        _ => check(tables, &tables.messages[field.type_id as usize], data, raw.body, levels - 1),
    }
}

/// The error for a flaw in the field of `message` whose tag is at `at`.
pub fn name_flaw(message: &MessageType, data: &[u8], at: usize, flaw: Flaw) -> Error {
    in_field_at(message.def(), data, at, flaw)
}

/// An unknown field is named by its number.
#[cold]
fn in_field_at(def: &MessageDef, data: &[u8], at: usize, flaw: Flaw) -> Error {
    let error = flaw.into_error();
    match wire::read_tag(data, at) {
        Some((tag, _)) if flaw.at > at => match def.routes().get(tag) {
            route if route.op == Op::Unknown => error.within(&(tag >> 3).to_string()),
            route => error.within(&def.fields[route.rank()].name),
        },
        _ => error,
    }
}
