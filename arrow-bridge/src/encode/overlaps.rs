//! Fields in `_unknown` that the schema has gained since the table was made.
//!
//! They are read last, so they would replace what a column says of the same field or oneof.

use std::collections::HashMap;

use arrow_array::ArrayRef;
use zeroparser::internal::wire::{RawFields, Span};
use zeroparser::{Field, MessageType, Parser};

use super::rows::{Present, Rows};
use super::texts::Texts;
use super::value::Fault;
use crate::names::UNKNOWN;

pub(super) struct Overlaps {
    /// The position of `_unknown` among the message's columns.
    column: usize,
    message: MessageType,
    parser: Parser,
    levels: usize,
    /// The members that a field would replace, by its oneof or else by its number.
    oneofs: HashMap<String, Vec<usize>>,
    others: HashMap<u32, usize>,
}

/// A field in `_unknown` that is a fault if its row has the member too.
pub(super) struct Overlap {
    pub member: usize,
    pub slot: usize,
    field: Field,
}

impl Overlap {
    pub fn fault(&self) -> Fault {
        Fault::new(self.slot, format!("it is set, and {UNKNOWN} holds {} too", self.field.name()))
    }
}

impl Overlaps {
    /// `members` are the fields that the message writes, in order.
    pub fn new(message: &MessageType, members: &[&Field], column: usize, levels: usize) -> Box<Self> {
        // Lists only grow. A map's entry stays unknown if its value is one that a closed enum lacks.
        let may_stay_unknown = |map: &Field| map.message_type()?.field_by_number(2).filter(Field::is_closed_enum);
        let is_replaced = |field: &Field| !field.is_repeated() || field.is_map() && may_stay_unknown(field).is_none();
        let (mut others, mut oneofs) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (member, field) in members.iter().enumerate().filter(|(_, field)| is_replaced(field)) {
            match field.oneof() {
                Some(oneof) => oneofs.entry(oneof.to_owned()).or_default().push(member),
                None => drop(others.insert(field.number(), member)),
            }
        }
        let parser = Parser::new(message).with_max_depth(levels);
        Box::new(Self { column, message: message.clone(), parser, levels, oneofs, others })
    }

    /// Those among `rows`, in the order of their members. Bytes that don't parse are the writer's to report.
    pub fn find(&mut self, columns: &[ArrayRef], rows: Rows) -> Vec<Overlap> {
        let (present, mut found) = (Present::new(&columns[self.column], rows), Vec::new());
        // A column of the Null type has no rows, and no bytes to look at.
        if present.rows().len() == 0 {
            return found;
        }
        let texts = Texts::new(present.array);
        for (slot, row) in present.slots().iter().zip(present.rows().iter()) {
            let bytes = texts.piece(row).bytes();
            let Some(Ok(message)) = (!bytes.is_empty()).then(|| self.parser.parse(bytes)) else { continue };
            // A parsed message doesn't show a zero that has no presence.
            let zeros = RawFields::new(bytes, Span::new(0, bytes.len()), self.levels).flatten().filter_map(|raw| {
                let field = self.message.field_by_number(raw.number())?;
                (!field.has_presence() && field.kind().wire_type() == raw.wire_type).then_some(field)
            });
            let mut fields: Vec<_> = message.fields().map(|(field, _)| field.to_field()).chain(zeros).collect();
            fields.sort_by_key(Field::number);
            fields.dedup_by_key(|field| field.number());
            for field in fields {
                let siblings = field.oneof().and_then(|oneof| self.oneofs.get(oneof)).into_iter().flatten();
                let rivals = siblings.chain(self.others.get(&field.number()));
                found.extend(rivals.map(|&member| Overlap { member, slot, field: field.clone() }));
            }
        }
        found.sort_by_key(|overlap| overlap.member);
        found
    }
}
