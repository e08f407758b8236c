//! What a table does with its messages' unknown fields.

use zeroparser::internal::wire::{self, WireType};
use zeroparser::{Error, ErrorKind, MessageType};

use super::routes::Routes;
use crate::Unknown;
use crate::decode::block::Block;
use crate::decode::column::Column;
use crate::decode::store::Store;

/// Counts the block's unknown fields from `from` on, which are those of the table with these `routes`.
/// It keeps them in `column`, if there is one, or else refuses them if the `policy` says so.
#[inline(never)]
pub(super) fn drain(from: usize, routes: &Routes, policy: Unknown, column: Option<&mut Column>, block: &mut Block) {
    let mut fields = block.notes.unknown.split_off(from);
    block.notes.unknown_seen.extend(fields.iter().map(|field| field.span));
    if column.is_none() && policy != Unknown::Error {
        return;
    }
    fields.sort_by_key(|field| (field.row, field.span));
    let rows = fields.chunk_by(|a, b| a.row == b.row);
    let Some(Store::Bytes(column)) = column.map(|column| &mut column.store) else {
        for first in rows.map(|row| &row[0]) {
            block.fault(first.row, refusal(&routes.message, first.number).at(first.span.start()).within(&routes.path));
        }
        return;
    };
    let mut joined = Vec::new();
    for row in rows {
        joined.clear();
        for field in row {
            match field.unlisted {
                Some(value) => {
                    wire::write_varint(&mut joined, WireType::Varint.tag(field.number).into());
                    wire::write_varint(&mut joined, value);
                }
                None => joined.extend_from_slice(&block.data[field.span.range()]),
            }
        }
        column.push(row[0].row, &joined, block);
    }
}

/// The error for an unknown field of `message` under [`Unknown::Error`].
#[cold]
pub(crate) fn refusal(message: &MessageType, number: u32) -> Error {
    let refuse = |cause: String| Error::new(ErrorKind::UnknownField, cause + " (`with_unknown(error)`)");
    match message.field_by_number(number) {
        Some(field) => {
            refuse("the field has another wire type, or an enum value that is not listed".into()).within(field.name())
        }
        None => refuse(format!("{} has no field {number}", message.full_name())).within(&number.to_string()),
    }
}
