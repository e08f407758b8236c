//! What each tag of a message means to the parser.

use super::Head;
use super::value::Form;
use crate::schema::tables::{FieldDef, MessageDef};
use crate::wire::{TagTable, WireType};

pub(crate) type Routes = TagTable<Head>;

/// How to read a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Op {
    #[default]
    Unknown,
    Varint,
    ClosedEnum,
    Fixed32,
    Fixed64,
    /// Bytes, an unchecked string or a message.
    Bytes,
    CheckedString,
    Packed,
    Group,
}

impl MessageDef {
    #[inline]
    pub(crate) fn routes(&self) -> &Routes {
        self.routes.get_or_init(|| {
            let mut entries = Vec::new();
            for (rank, field) in (0..).zip(&self.fields) {
                let op = self.op(field);
                let is_direct =
                    !field.is_repeated && field.oneof.is_none() && !field.kind.is_message() && op != Op::ClosedEnum;
                let route = Head {
                    key: rank + 1,
                    op,
                    is_direct,
                    form: Form::of_field(field),
                    has_presence: field.has_presence,
                };
                entries.push((field.kind.wire_type().tag(field.number), route));
                if field.is_repeated && field.kind.is_packable() {
                    entries.push((WireType::Length.tag(field.number), Head { op: Op::Packed, ..route }));
                }
            }
            TagTable::new(entries)
        })
    }

    fn op(&self, field: &FieldDef) -> Op {
        match field.kind.wire_type() {
            // A map's enum is judged once its entry is whole.
            WireType::Varint if field.is_closed_enum && !self.is_map_entry => Op::ClosedEnum,
            WireType::Varint => Op::Varint,
            WireType::Fixed32 => Op::Fixed32,
            WireType::Fixed64 => Op::Fixed64,
            WireType::Length if field.checks_utf8 => Op::CheckedString,
            WireType::Length => Op::Bytes,
            WireType::StartGroup | WireType::EndGroup => Op::Group,
        }
    }
}
