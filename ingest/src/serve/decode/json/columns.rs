//! Columns that are being filled from JSON. After an error they hold half a row, and are dropped.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields};
use serde_json::Value;

use super::Tally;
use super::cursor::{Cursor, Fault, Key, Read, excerpt};
use super::scalars::{Scalars, Token};

/// What a value is taken to need, beside its text. A null needs it too.
const VALUE_BYTES: usize = 8;

/// What all the columns of one reading share.
pub(super) struct Walk {
    pub tally: Tally,
    /// The members of this record's rescued object so far, each after a comma. None if there is no column for them.
    pub rescued: Option<String>,
    pub type_name: fn(&DataType) -> String,
}

/// The columns of a table or a struct.
pub(super) struct Members {
    columns: Vec<Column>,
    /// The start of their paths.
    prefix: String,
    rows: usize,
    /// The column whose key came first in the last object, and then the one that followed each. Most objects repeat that.
    guesses: Vec<usize>,
    /// Delta ignores letter case, so no two columns have one name in lower case.
    by_lower_name: OnceCell<HashMap<String, usize>>,
}

struct Column {
    field: FieldRef,
    key: Key,
    path: String,
    rows: usize,
    nulls: NullBufferBuilder,
    values: Values,
}

/// A list and a map have the offsets of their rows.
enum Values {
    Scalars(Scalars),
    Struct(Members),
    List(Vec<i32>, Box<Column>),
    Map(Vec<i32>, Scalars, Box<Column>),
}

impl Walk {
    #[cold]
    fn misfit(&self, json: &str, column: &Scalars) -> Box<Fault> {
        let name = (self.type_name)(column.data_type());
        Fault::new(format_args!("{} doesn't fit its column, which is {name}", excerpt(json)))
    }

    #[inline]
    fn count(&mut self, bytes: usize) -> Read<()> {
        self.tally.add(bytes).map_err(Fault::new)
    }

    /// Keeps a member that has no column.
    fn rescue(&mut self, path: &str, json: &mut Cursor) -> Read<()> {
        let rescued = self.rescued.as_mut().ok_or_else(|| Fault::new("the table has no such column"))?;
        let member = format!(",{}:{}", Value::from(path), json.raw()?);
        rescued.push_str(&member);
        self.count(member.len())
    }
}

impl Members {
    pub fn new(fields: &Fields, prefix: &str) -> Self {
        let columns = fields.iter().map(|field| Column::new(field, format!("{prefix}{}", field.name())));
        Self {
            columns: columns.collect(),
            prefix: prefix.into(),
            rows: 0,
            guesses: (0..=fields.len()).collect(),
            by_lower_name: OnceCell::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Reads the next object.
    pub fn read(&mut self, json: &mut Cursor, walk: &mut Walk) -> Read<()> {
        walk.count(self.columns.len() * VALUE_BYTES)?;
        let (mut place, mut given) = (0, 0);
        json.object(|json| {
            if !self.columns.get(self.guesses[place]).is_some_and(|column| json.takes_key(&column.key)) {
                let key = json.key()?;
                let Some(index) = self.find(&key) else {
                    let path = format!("{}{key}", self.prefix);
                    return walk.rescue(&path, json).map_err(|fault| fault.within(&path));
                };
                self.guesses[place] = index;
            }
            let column = &mut self.columns[self.guesses[place]];
            if column.rows > self.rows {
                return Err(Fault::new("it is given twice").within(&column.path));
            }
            (place, given) = (self.guesses[place] + 1, given + 1);
            column.read(json, walk)
        })?;
        if given < self.columns.len() {
            let mut absent = self.columns.iter_mut().filter(|column| column.rows == self.rows);
            absent.try_for_each(|column| column.read_null(walk))?;
        }
        self.rows += 1;
        Ok(())
    }

    /// The index of the column of `key`.
    fn find(&self, key: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|column| column.field.name().to_lowercase()).zip(0..).collect();
        let names = self.by_lower_name.get_or_init(names);
        names.get(key).or_else(|| names.get(&key.to_lowercase())).copied()
    }

    /// Makes room for `times` as many values as there are.
    pub fn reserve(&mut self, times: usize) {
        self.columns.iter_mut().for_each(|column| column.reserve(times));
    }

    pub fn finish(self) -> Result<Vec<ArrayRef>> {
        self.columns.into_iter().map(Column::finish).collect()
    }
}

impl Column {
    fn new(field: &FieldRef, path: String) -> Self {
        let inner = |field| Box::new(Self::new(field, path.clone()));
        let values = match field.data_type() {
            DataType::Struct(fields) => Values::Struct(Members::new(fields, &format!("{path}."))),
            DataType::List(element) => Values::List(vec![0], inner(element)),
            DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
                Values::Map(vec![0], Scalars::new(parts[0].data_type()), inner(&parts[1]))
            }
            scalar => Values::Scalars(Scalars::new(scalar)),
        };
        Self {
            field: field.clone(),
            key: Key::new(field.name()),
            path,
            rows: 0,
            nulls: NullBufferBuilder::new(0),
            values,
        }
    }

    /// Reads the next value.
    #[inline]
    fn read(&mut self, json: &mut Cursor, walk: &mut Walk) -> Read<()> {
        if json.takes(b"null") {
            return self.read_null(walk);
        }
        self.rows += 1;
        self.nulls.append_non_null();
        self.values.read(json, walk).map_err(|fault| fault.within(&self.path))
    }

    fn read_null(&mut self, walk: &mut Walk) -> Read<()> {
        match self.field.is_nullable() {
            true => walk.count(self.push_null() * VALUE_BYTES),
            false => Err(Fault::new("it is absent or null, and its column is NOT NULL").within(&self.path)),
        }
    }

    fn reserve(&mut self, times: usize) {
        match &mut self.values {
            Values::Scalars(scalars) => scalars.reserve(times),
            Values::Struct(members) => members.reserve(times),
            Values::List(_, items) | Values::Map(_, _, items) => items.reserve(times),
        }
    }

    /// Gives the number of members that got a null with it.
    fn push_null(&mut self) -> usize {
        self.rows += 1;
        self.nulls.append_null();
        match &mut self.values {
            Values::Scalars(scalars) => scalars.push_null(),
            Values::List(offsets, items) | Values::Map(offsets, _, items) => offsets.push(items.rows as i32),
            Values::Struct(members) => {
                members.rows += 1;
                return members.columns.iter_mut().map(|member| 1 + member.push_null()).sum();
            }
        }
        0
    }

    fn finish(mut self) -> Result<ArrayRef> {
        let (rows, nulls) = (self.rows, self.nulls.finish());
        Ok(match (self.values, self.field.data_type()) {
            (Values::Scalars(scalars), _) => scalars.finish(nulls)?,
            (Values::Struct(members), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new_with_length(fields.clone(), members.finish()?, nulls, rows)?)
            }
            (Values::List(offsets, items), _) => {
                let (element, offsets) = (items.field.clone(), OffsetBuffer::new(offsets.into()));
                Arc::new(ListArray::try_new(element, offsets, items.finish()?, nulls)?)
            }
            (Values::Map(offsets, keys, values), DataType::Map(entries, _))
                if let DataType::Struct(parts) = entries.data_type() =>
            {
                let pairs = StructArray::try_new(parts.clone(), vec![keys.finish(None)?, values.finish()?], None)?;
                Arc::new(MapArray::try_new(entries.clone(), OffsetBuffer::new(offsets.into()), pairs, nulls, false)?)
            }
            _ => unreachable!("the values were made for the field"),
        })
    }
}

impl Values {
    fn read(&mut self, json: &mut Cursor, walk: &mut Walk) -> Read<()> {
        match self {
            Self::Scalars(scalars) => {
                let start = json.position();
                // A number is taken as it is written, so that none of its digits is lost.
                let pushed = match json.peek() {
                    Some(b'"') => scalars.push(Token::Quoted(&json.string()?)),
                    _ if scalars.are_integers()
                        && let Some(number) = json.natural() =>
                    {
                        scalars.push_integer(number)
                    }
                    _ => scalars.push(Token::Bare(json.raw()?)),
                };
                pushed.ok_or_else(|| walk.misfit(json.since(start), scalars))
            }
            Self::Struct(members) => members.read(json, walk),
            Self::List(offsets, items) => {
                json.array(|json| walk.count(VALUE_BYTES).and_then(|()| items.read(json, walk)))?;
                offsets.push(items.rows as i32);
                Ok(())
            }
            Self::Map(offsets, keys, values) => {
                let first = values.rows;
                json.object(|json| {
                    walk.count(2 * VALUE_BYTES)?;
                    let key = json.key()?;
                    keys.push(Token::Quoted(&key)).ok_or_else(|| walk.misfit(&format!("{key:?}"), keys))?;
                    values.read(json, walk)
                })?;
                offsets.push(values.rows as i32);
                if keys.has_twins(first..values.rows) { Err(Fault::new("a key is given twice")) } else { Ok(()) }
            }
        }
    }
}
