//! Field paths, resolved against a message.

use zeroparser::{Field, MessageType, SchemaError, SchemaErrorKind};

use crate::names;

/// Which fields of a message get columns, in order. Empty means all.
#[derive(Default)]
pub(crate) struct Selection(pub Vec<(u32, Selection)>);

impl Selection {
    /// Adds the field at the end of `path`, whole.
    pub fn add(&mut self, path: &[Field]) {
        let Some((first, rest)) = path.split_first() else { return self.0.clear() };
        match self.0.iter_mut().find(|entry| entry.0 == first.number()) {
            Some((_, whole)) if whole.0.is_empty() => {}
            Some((_, part)) => part.add(rest),
            None => {
                let mut part = Self::default();
                part.add(rest);
                self.0.push((first.number(), part));
            }
        }
    }

    /// The selection within the field of this number.
    pub fn within(&self, number: u32) -> &Self {
        static ALL: Selection = Selection(Vec::new());
        self.0.iter().find(|entry| entry.0 == number).map_or(&ALL, |entry| &entry.1)
    }
}

/// The fields that `path` names from `message` on. `flag` says where the path came from.
pub(crate) fn resolve(message: &MessageType, path: &str, flag: &str) -> Result<Vec<Field>, SchemaError> {
    let refuse = |kind, why: String| SchemaError::new(kind, format!("{flag} {path}: {why}"));
    let mut fields: Vec<Field> = Vec::new();
    for name in path.split('.').map(str::trim) {
        let message = match fields.last() {
            None => message.clone(),
            Some(_) if fields.len() > zeroparser::internal::wire::DEEPEST => {
                return Err(refuse(
                    SchemaErrorKind::Limit,
                    "the path is deeper than the limit (`with_max_depth`)".into(),
                ));
            }
            Some(last) => last.message_type().ok_or_else(|| {
                refuse(
                    SchemaErrorKind::NotFound,
                    format!("{} is of type {}, and has no fields", last.name(), last.kind()),
                )
            })?,
        };
        let columns = names::columns(&message);
        let (_, field) = columns.iter().find(|column| column.0 == name).ok_or_else(|| {
            let missing = format!("{flag} {path}: {} has no field {name:?}", message.full_name());
            SchemaError::not_found(&missing, name, columns.iter().map(|column| column.0.as_str()))
        })?;
        fields.push(field.clone());
    }
    Ok(fields)
}
