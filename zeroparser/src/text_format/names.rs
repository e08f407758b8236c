//! The names by which text format knows a message's fields.

use std::collections::HashMap;

use crate::Kind;
use crate::schema::tables::{FieldDef, MessageDef, Tables};

#[derive(Debug)]
pub(crate) struct TextNames {
    /// Each field's rank, or `None` for a reserved name. An extension's name is in brackets.
    pub ranks: HashMap<String, Option<u32>>,
    /// The ranks of the required fields.
    pub required: Vec<u32>,
}

impl MessageDef {
    /// `tables` are those that hold the message.
    pub(super) fn text_names(&self, tables: &Tables) -> &TextNames {
        self.text_names.get_or_init(|| {
            let mut ranks: HashMap<_, _> = self.reserved_names.iter().map(|name| (name.clone(), None)).collect();
            let fields = || self.fields.iter().zip(0..);
            ranks.extend(fields().map(|(field, rank)| (printed_name(tables, field).to_owned(), Some(rank))));
            for (field, rank) in fields() {
                if !field.is_extension {
                    ranks.insert(field.name.clone(), Some(rank));
                } else if field.is_message_set_item && type_name(tables, field) == split(&field.full_name).0 {
                    // C++ names such an item by its message's type.
                    ranks.entry(format!("[{}]", type_name(tables, field))).or_insert(Some(rank));
                }
            }
            let required = fields().filter(|(field, _)| field.is_required).map(|(_, rank)| rank).collect();
            TextNames { ranks, required }
        })
    }
}

/// A field's name. A group, or a delimited field that is declared like one, goes by the name of its type.
pub(super) fn printed_name<'a>(tables: &'a Tables, field: &'a FieldDef) -> &'a str {
    if field.is_extension {
        return &field.json_name;
    }
    if field.kind == Kind::Group {
        let (scope, name) = split(type_name(tables, field));
        if scope == split(&field.full_name).0 && name.to_ascii_lowercase() == field.name {
            return name;
        }
    }
    &field.name
}

fn type_name<'a>(tables: &'a Tables, field: &FieldDef) -> &'a str {
    &tables.messages[field.type_id as usize].full_name
}

/// The scope of a full name, and its last part.
fn split(full_name: &str) -> (&str, &str) {
    full_name.rsplit_once('.').unwrap_or(("", full_name))
}
