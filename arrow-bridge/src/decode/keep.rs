//! Columns that copy a field of an enclosing message onto each of its rows.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use zeroparser::internal::Span;
use zeroparser::internal::wire::Portable;
use zeroparser::{MessageType, SchemaError, SchemaErrorKind};

use super::block::{Block, CHUNK, Chunk};
use super::flatten::child;
use super::plan::{Planner, Selection, resolve};
use super::repeat::repeat;
use super::rows::{Enclosing, Found, Level, RowPath};
use super::store::{Nested, Zeros, remove_ranges};
use super::table::Table;
use crate::names;

/// The field is decoded once for each enclosing message of a block, and repeated when the batch ends.
pub(super) struct Kept {
    pub field: Field,
    pub level: usize,
    /// The enclosing messages, with this one field selected.
    table: Table,
    len: usize,
    /// The structs to step through, from the table's column to the field. Without, the whole table is kept.
    steps: Option<usize>,
    /// For each row, its message in `table`.
    indexes: Vec<u32>,
}

impl Kept {
    pub fn new(
        root: &MessageType,
        path: &str,
        rows: Option<&mut RowPath>,
        planner: &mut Planner,
    ) -> Result<Self, SchemaError> {
        let (level, depth, fields) = Self::locate(root, path, rows)?;
        let (first, rest) = (&fields[0], &fields[1..]);
        let mut selection = Selection::default();
        selection.add(rest);
        let member = planner.member(path, first, &selection, &level.place.of(first))?;
        let (mut field, mut steps) = (member.field.clone(), 0);
        for inner in rest {
            let DataType::Struct(children) = field.data_type() else { break };
            let number = inner.number().to_string();
            let Some(child) = children.iter().find(|child| child.metadata().get(names::FIELD_NUMBER) == Some(&number))
            else {
                break;
            };
            (field, steps) = (child.as_ref().clone().with_nullable(true), steps + 1);
        }
        let place = fields.iter().fold(level.place.clone(), |place, field| place.of(field));
        let field = field
            .with_name(planner.overrides.name_at(&place).unwrap_or(path))
            .with_metadata(HashMap::from([(names::CONTEXT.to_owned(), "keep".to_owned())]));
        let table = planner.table_of(&level.message, &level.place, vec![member]);
        Ok(Self::of(field, depth, table, steps))
    }

    pub fn of(field: Field, level: usize, table: Table, steps: usize) -> Self {
        Self { field, level, table, len: 0, steps: Some(steps), indexes: Vec::new() }
    }

    /// Keeps all columns of `table`, as one struct.
    pub fn whole(level: usize, table: Table) -> Self {
        Self { steps: None, ..Self::of(Field::new_struct("", table.fields().clone(), false), level, table, 0) }
    }

    /// Has the walk collect the field at `path`. Gives its level, that level's index, and the path's fields from there.
    pub fn locate<'a>(
        root: &MessageType,
        path: &str,
        rows: Option<&'a mut RowPath>,
    ) -> Result<(&'a Level, usize, Vec<zeroparser::Field>), SchemaError> {
        let refuse = |why: &str| SchemaError::new(SchemaErrorKind::Mismatch, format!("`with_keep({path})`: {why}"));
        let fields = resolve(root, path, "`with_keep`")?;
        let rows = rows.ok_or_else(|| refuse("it copies fields from around the rows, and so needs `with_rows`"))?;
        let depth = fields.iter().zip(&rows.levels).take_while(|(field, level)| **field == level.field).count();
        let (Some(level), Some(first)) = (rows.levels.get_mut(depth), fields.get(depth)) else {
            return Err(refuse(
                "that is the rows themselves, or inside them; name a field beside them, or use `with_select`",
            ));
        };
        level.kept.push(first.clone());
        level.assign_roles();
        Ok((level, depth, fields[depth..].to_vec()))
    }

    /// Decodes the field of `messages` and drops the result, for the sake of the block's findings.
    pub fn check(&mut self, messages: &[Enclosing], found: &Found, block: &mut Block) {
        for messages in messages.chunks(CHUNK) {
            let spent = block.budget.spent;
            self.decode(messages, found, block);
            self.table.truncate(self.len);
            block.budget.spent = spent;
        }
    }

    fn decode(&mut self, messages: &[Enclosing], found: &Found, block: &mut Block) {
        let pieces = |(index, message): (u8, &Enclosing)| {
            found.kept[message.fields.clone()].iter().map(move |&field| (index, field))
        };
        let pieces: Vec<(u8, Span)> = (0..=u8::MAX).zip(messages).flat_map(pieces).collect();
        if block.budget.charge_rows(self.table.width(), messages.len(), self.len + messages.len()) {
            self.table.append(
                Portable,
                Chunk { pieces: &pieces, ..Chunk::of(self.len, &[0; CHUNK][..messages.len()]) },
                block,
            );
        }
    }

    /// Adds the values for `rows` of `found`, which have passed `check`.
    pub fn append(&mut self, found: &Found, rows: Range<usize>, block: &mut Block) {
        let all = &found.enclosing[self.level];
        let owner = |row: usize| all.partition_point(|message| message.first_row <= row) - 1;
        let (first, spent) = (owner(rows.start), block.budget.spent);
        let messages = &all[first..=owner(rows.end - 1)];
        self.decode(messages, found, block);
        let from = self.indexes.len();
        let ends = messages[1..].iter().map(|next| next.first_row).chain([rows.end]);
        for (index, end) in (self.len as u32..).zip(ends) {
            self.indexes.resize(from + end - rows.start, index);
        }
        self.len += messages.len();
        let copies = self.indexes[from..].chunk_by(u32::eq).map(<[u32]>::len).max().unwrap_or(0);
        let bytes = (block.budget.spent - spent).saturating_mul(copies);
        _ = block.budget.charge(bytes, block.budget.spent.saturating_add(bytes));
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        remove_ranges(&mut self.indexes, ranges);
        self.len = self.indexes.last().map_or(0, |&last| last as usize + 1);
        self.table.truncate(self.len);
    }

    pub fn finish(&mut self, zeros: &mut Zeros) -> ArrayRef {
        let mut values = self.table.finish(std::mem::take(&mut self.len), None, zeros);
        if self.steps.is_some() {
            values = values.as_struct().column(0).clone();
        }
        for _ in 0..self.steps.unwrap_or(0) {
            let parent = values.as_struct();
            let index = parent.fields().iter().position(|field| field.metadata().contains_key(names::FIELD_NUMBER));
            values = child(parent, index.unwrap_or_default());
        }
        let rows: Vec<_> = self.indexes.drain(..).map(|index| index as usize..index as usize + 1).collect();
        repeat(&values, &rows)
    }
}
