//! Finding the rows of a record: the walk down the `rows` path.

use std::ops::Range;

use zeroparser::internal::wire::{self, Damage, RawField, RawFields, TagTable, WireType};
use zeroparser::internal::{Span, name_flaw};
use zeroparser::{Error, Field, MessageType, SchemaError, SchemaErrorKind};

use super::plan::{Place, resolve};
use super::settings::Mapping;
use super::table::{refusal, tags_of};
use crate::Unknown;

/// The levels between a record's root and its rows.
pub(super) struct RowPath {
    pub levels: Vec<Level>,
    /// The rows' type.
    pub row: MessageType,
    max_depth: usize,
    refuses_unknown: bool,
}

/// A message around the rows.
pub(super) struct Level {
    pub message: MessageType,
    pub place: Place,
    /// The field that leads on.
    pub field: Field,
    /// The fields that kept columns start at.
    pub kept: Vec<Field>,
    roles: TagTable<Role>,
}

#[derive(Clone, Copy, Default)]
struct Role {
    is_known: bool,
    is_path: bool,
    /// It shares a oneof with the path's field, and so replaces it.
    is_rival: bool,
    /// It is kept, or can replace a field that is.
    is_kept: bool,
    is_closed_enum: bool,
}

/// The rows of some consecutive records.
#[derive(Default)]
pub(super) struct Found {
    /// Each row's span, or that of its first piece.
    pub rows: Vec<Span>,
    /// For each record, the index of its frame and of its first row.
    pub records: Vec<(usize, usize)>,
    /// The further pieces of rows that occur more than once.
    pub pieces: Vec<(usize, Span)>,
    /// For each level that has kept fields, its messages that have rows.
    pub enclosing: Vec<Vec<Enclosing>>,
    /// The kept fields of those messages, each whole.
    pub kept: Vec<Span>,
    pub unknown: Vec<Span>,
    /// A stack of the occurrences of each level's path field.
    stack: Vec<Span>,
}

pub(super) struct Enclosing {
    pub first_row: usize,
    /// Its part of `Found::kept`.
    pub fields: Range<usize>,
}

impl Found {
    pub fn clear(&mut self) {
        self.truncate(0);
        self.kept.clear();
        self.records.clear();
    }

    /// The index of the frame that has `row`, and of the row within it.
    pub fn record_of(&self, row: usize) -> (usize, usize) {
        let (frame, first_row) = self.records[self.records.partition_point(|record| record.1 <= row) - 1];
        (frame, row - first_row)
    }

    /// The further pieces of `rows`, by their index among those.
    pub fn pieces_of(&self, rows: Range<usize>) -> Vec<(u8, Span)> {
        let pieces = self.pieces[self.pieces.partition_point(|piece| piece.0 < rows.start)..].iter();
        pieces.take_while(|piece| piece.0 < rows.end).map(|&(row, span)| ((row - rows.start) as u8, span)).collect()
    }

    /// Forgets the rows from `rows` on, where a record starts.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.0 < rows));
        for level in &mut self.enclosing {
            level.truncate(level.partition_point(|message| message.first_row < rows));
        }
    }
}

impl RowPath {
    pub fn new(root: &MessageType, path: &str, mapping: &Mapping) -> Result<Self, SchemaError> {
        let (mut levels, mut message) = (Vec::new(), root.clone());
        let mut place = Place::default();
        for field in resolve(root, path, "`with_rows`")? {
            let Some(inner) = field.message_type().filter(|_| !field.is_map()) else {
                let what = if field.is_map() { "a map".into() } else { format!("of type {}", field.kind()) };
                let why = format!("`with_rows({path})`: {} is {what}, and rows are made of messages", field.name());
                return Err(SchemaError::new(SchemaErrorKind::Mismatch, why));
            };
            let next = place.of(&field);
            levels.push(Level { message, place, field, kept: Vec::new(), roles: TagTable::default() });
            (message, place) = (inner, next);
        }
        levels.iter_mut().for_each(Level::assign_roles);
        Ok(Self {
            levels,
            row: message,
            max_depth: mapping.max_depth,
            refuses_unknown: mapping.unknown == Unknown::Error,
        })
    }

    /// The place of the rows, where the paths of their fields start.
    pub fn row_place(&self) -> Place {
        Place { path: String::new(), numbers: self.levels.iter().map(|level| level.field.number()).collect() }
    }

    /// Adds the rows of the record at `span` to `found`. After an error, some may have been added.
    pub fn walk(&self, data: &[u8], span: Span, found: &mut Found) -> Result<(), Error> {
        found.enclosing.resize_with(self.levels.len(), Vec::new);
        found.unknown.clear();
        found.stack.clear();
        found.stack.push(span);
        self.descend(0, data, 0..1, found)
    }

    /// Walks the message whose pieces are `found.stack[pieces]`.
    fn descend(&self, depth: usize, data: &[u8], pieces: Range<usize>, found: &mut Found) -> Result<(), Error> {
        let Some(level) = self.levels.get(depth) else {
            let row = found.rows.len();
            found.rows.push(found.stack[pieces.start]);
            found.pieces.extend(found.stack[pieces][1..].iter().map(|&piece| (row, piece)));
            return Ok(());
        };
        let (base, first_row, kept) = (found.stack.len(), found.rows.len(), found.kept.len());
        for piece in pieces {
            self.read(level, data, found.stack[piece], base, found).map_err(|error| error.within(&level.place.path))?;
        }
        let (end, fields) = (found.stack.len(), kept..found.kept.len());
        if level.field.is_repeated() {
            (base..end).try_for_each(|piece| self.descend(depth + 1, data, piece..piece + 1, found))?;
        } else if end > base {
            self.descend(depth + 1, data, base..end, found)?;
        }
        found.stack.truncate(base);
        if !level.kept.is_empty() && found.rows.len() > first_row {
            found.enclosing[depth].push(Enclosing { first_row, fields });
        }
        Ok(())
    }

    /// Pushes the occurrences of the path's field on the stack, above `base`.
    fn read(&self, level: &Level, data: &[u8], piece: Span, base: usize, found: &mut Found) -> Result<(), Error> {
        let (levels, mut at) = (self.max_depth.saturating_sub(level.place.depth()), piece.start());
        for raw in RawFields::new(data, piece, levels) {
            let raw = raw.map_err(|flaw| name_flaw(&level.message, data, at, flaw))?;
            at = raw.whole.end();
            let item = level.message.is_message_set().then(|| wire::message_set_item(data, &raw)).flatten();
            let raw = item.unwrap_or(raw);
            let role = level.roles.get(raw.tag);
            if !role.is_known || role.is_closed_enum && level.is_unlisted(&raw) {
                if self.refuses_unknown {
                    return Err(refusal(&level.message, raw.number()).at(raw.whole.start()));
                }
                found.unknown.push(raw.whole);
                continue;
            }
            if role.is_path && levels == 0 {
                return Err(Damage::TooDeep.at(raw.whole.start()).into_error().within(level.field.name()));
            } else if role.is_path {
                found.stack.push(raw.body);
            } else if role.is_rival {
                found.stack.truncate(base);
            }
            if role.is_kept {
                found.kept.push(raw.whole);
            }
        }
        Ok(())
    }
}

impl Level {
    /// Call again after a change to `kept`.
    pub fn assign_roles(&mut self) {
        let share_a_oneof = |a: &Field, b: &Field| a.oneof().is_some() && a.oneof() == b.oneof();
        let mut roles = Vec::new();
        for field in self.message.fields() {
            let role = Role {
                is_known: true,
                is_path: field == self.field,
                is_rival: share_a_oneof(&field, &self.field),
                is_kept: self.kept.iter().any(|kept| *kept == field || share_a_oneof(kept, &field)),
                is_closed_enum: field.is_closed_enum(),
            };
            roles.extend(tags_of(&field).map(|tag| (tag, role)));
        }
        self.roles = TagTable::new(roles);
    }

    fn is_unlisted(&self, raw: &RawField) -> bool {
        let listed = self.message.field_by_number(raw.number()).and_then(|field| field.enum_type());
        raw.wire_type == WireType::Varint && listed.is_some_and(|listed| listed.name_of(raw.bits as i32).is_none())
    }
}
