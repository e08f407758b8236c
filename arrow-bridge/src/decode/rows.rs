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
    /// What stands for the last level, if the path forks: a level for each member of the oneof before it.
    forks: Vec<Level>,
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
    /// Whether every member of its oneof leads on, and not `field` alone.
    is_fork: bool,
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
    /// Which way it leads, at a fork.
    fork: Option<u8>,
}

/// The rows of some consecutive records.
#[derive(Default)]
pub(super) struct Found {
    /// Each row's span, or that of its first piece.
    pub rows: Vec<Span>,
    /// For each row, the way that led to it, if the path forks.
    pub forks: Vec<u8>,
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
        self.forks.truncate(rows);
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
            levels.push(Level { message, place, field, kept: Vec::new(), is_fork: false, roles: TagTable::default() });
            (message, place) = (inner, next);
        }
        levels.iter_mut().for_each(Level::assign_roles);
        Ok(Self {
            levels,
            row: message,
            forks: Vec::new(),
            max_depth: mapping.max_depth,
            refuses_unknown: mapping.unknown == Unknown::Error,
        })
    }

    /// Lets the last field but one stand for every member of its oneof. Each member's message must have
    /// a list named like the last field. Gives the type of each one's rows. Call it after all keeping.
    pub fn fork(&mut self) -> Vec<MessageType> {
        let [.., outer, inner] = &mut self.levels[..] else { return vec![self.row.clone()] };
        outer.is_fork = true;
        outer.assign_roles();
        let level = |member: Field| {
            let (message, place) = (member.message_type()?, outer.place.of(&member));
            let field = message.field(inner.field.name()).ok()?;
            let kept = inner.kept.iter().filter_map(|kept| message.field(kept.name()).ok()).collect();
            Some(Level { message, place, field, kept, is_fork: false, roles: TagTable::default() })
        };
        let members = outer.message.fields().filter(|field| field.oneof() == outer.field.oneof());
        self.forks = members.map(level).collect::<Option<_>>().expect("every member leads to rows");
        self.forks.iter_mut().for_each(Level::assign_roles);
        self.forks.iter().filter_map(|level| level.field.message_type()).collect()
    }

    /// The path from the record's root to `row` of `found`.
    pub fn path_to(&self, row: usize, found: &Found) -> String {
        let level = self.level(self.levels.len() - 1, found.forks.get(row).copied());
        level.place.of(&level.field).path
    }

    /// The level at `depth`, past any `fork`.
    fn level(&self, depth: usize, fork: Option<u8>) -> &Level {
        fork.map_or(&self.levels[depth], |fork| &self.forks[usize::from(fork)])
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
        self.descend(0, None, data, 0..1, found)
    }

    /// Walks the message whose pieces are `found.stack[pieces]`.
    fn descend(
        &self,
        depth: usize,
        mut fork: Option<u8>,
        data: &[u8],
        pieces: Range<usize>,
        found: &mut Found,
    ) -> Result<(), Error> {
        if depth == self.levels.len() {
            let row = found.rows.len();
            found.forks.extend(fork);
            found.rows.push(found.stack[pieces.start]);
            found.pieces.extend(found.stack[pieces][1..].iter().map(|&piece| (row, piece)));
            return Ok(());
        }
        let level = self.level(depth, fork);
        let (base, first_row, kept) = (found.stack.len(), found.rows.len(), found.kept.len());
        for piece in pieces {
            self.read(level, data, found.stack[piece], base, &mut fork, found)
                .map_err(|error| error.within(&level.place.path))?;
        }
        let (end, fields) = (found.stack.len(), kept..found.kept.len());
        if level.field.is_repeated() {
            (base..end).try_for_each(|piece| self.descend(depth + 1, fork, data, piece..piece + 1, found))?;
        } else if end > base {
            self.descend(depth + 1, fork, data, base..end, found)?;
        }
        found.stack.truncate(base);
        if !self.levels[depth].kept.is_empty() && found.rows.len() > first_row {
            found.enclosing[depth].push(Enclosing { first_row, fields });
        }
        Ok(())
    }

    /// Pushes the occurrences of the path's field on the stack, above `base`.
    fn read(
        &self,
        level: &Level,
        data: &[u8],
        piece: Span,
        base: usize,
        fork: &mut Option<u8>,
        found: &mut Found,
    ) -> Result<(), Error> {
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
                if role.fork.is_some() && std::mem::replace(fork, role.fork) != role.fork {
                    found.stack.truncate(base);
                }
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
        let (mut roles, mut forks) = (Vec::new(), 0..=u8::MAX);
        for field in self.message.fields() {
            let fork = (self.is_fork && share_a_oneof(&field, &self.field)).then(|| forks.next()).flatten();
            let role = Role {
                is_known: true,
                is_path: field == self.field || fork.is_some(),
                is_rival: share_a_oneof(&field, &self.field),
                is_kept: self.kept.iter().any(|kept| *kept == field || share_a_oneof(kept, &field)),
                is_closed_enum: field.is_closed_enum(),
                fork,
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
