//! One expression of a partitioning, and its value in each row.

use std::fmt;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::timestamp_s_to_datetime;
use arrow_array::types::Int64Type;
use arrow_array::{Array, BooleanArray, Int64Array, RecordBatch, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use arrow_select::nullif::nullif;
use zeroparser::SchemaError;

use super::refusal;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub(super) struct Key {
    /// The partition column.
    pub field: Field,
    path: String,
    /// The source column's index, and then its index in each struct on the way.
    indexes: Vec<usize>,
    period: Option<Period>,
}

#[derive(Clone, Copy, Debug)]
struct Period {
    name: &'static str,
    seconds: i64,
    format: &'static str,
}

const DATE: Period = Period { name: "date", seconds: 86_400, format: "%Y-%m-%d" };
const HOUR: Period = Period { name: "hour", seconds: 3600, format: "%Y-%m-%d-%H" };

impl Key {
    pub fn parse(expression: &str, schema: &Schema) -> Result<Self> {
        let (period, path) = match expression.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some((name, path)) => {
                let period = [DATE, HOUR].into_iter().find(|period| period.name.eq_ignore_ascii_case(name.trim()));
                let unknown = || refusal(format_args!("{expression} is not a column, date(COLUMN) or hour(COLUMN)"));
                (Some(period.ok_or_else(unknown)?), path.trim())
            }
            None => (None, expression),
        };
        let (indexes, source) = find(schema.fields(), path).ok_or_else(|| {
            let names = schema.fields().iter().map(|field| field.name().as_str());
            refusal(SchemaError::not_found(&format!("the table has no column {path:?} outside a list"), path, names))
        })?;
        let data_type = source.data_type();
        let unsuited = |hint: &str| refusal(format_args!("{path} is {}; {hint}", described(data_type)));
        let name = path.replace('.', "_");
        let field = match period {
            Some(period) if per_second(data_type).is_some() || *data_type == DataType::Date32 => {
                let data_type = if period.name == DATE.name { DataType::Date32 } else { DataType::Utf8 };
                Field::new(format!("{name}_{}", period.name), data_type, true)
            }
            Some(_) if data_type.is_integer() => {
                return Err(unsuited(&format!("say what it counts, as in `with_cast({path}=timestamp[s])`")));
            }
            Some(period) => return Err(unsuited(&format!("{}() takes a timestamp", period.name))),
            None if per_second(data_type).is_some() => {
                return Err(unsuited(&format!("use date({path}) or hour({path})")));
            }
            None if !has_exact_text(data_type) => {
                return Err(unsuited("a partition is text, an integer, a bool or a date"));
            }
            None if indexes.len() == 1 => source.clone(),
            None => Field::new(name, data_type.clone(), true),
        };
        Ok(Self { field, path: path.to_owned(), indexes, period })
    }

    /// The index of the column that the folders hold in place of the files.
    pub fn moved_column(&self) -> Option<usize> {
        (self.period.is_none() && self.indexes.len() == 1).then(|| self.indexes[0])
    }

    /// Each row's value as text. Views take no memory for a long value that a dictionary or other views repeat.
    pub fn values(&self, batch: &RecordBatch) -> Result<StringViewArray> {
        let mut column = batch.column(self.indexes[0]);
        let mut nulls = column.logical_nulls();
        for &index in &self.indexes[1..] {
            column = column.as_struct().column(index);
            nulls = NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref());
        }
        let cast = |to: &DataType| cast_with_options(column, to, &CastOptions { safe: false, ..Default::default() });
        let Some(period) = self.period else {
            let mut texts = cast(&DataType::Utf8View)?;
            if let Some(nulls) = nulls {
                texts = nullif(&texts, &BooleanArray::new(!nulls.inner(), None))?;
            }
            return Ok(texts.as_string_view().clone());
        };
        let counts = Int64Array::new(cast(&DataType::Int64)?.as_primitive::<Int64Type>().values().clone(), nulls);
        let unit = per_second(column.data_type());
        let mut texts = StringViewBuilder::new();
        let mut last: Option<(i64, String)> = None;
        for count in &counts {
            let Some(count) = count else {
                texts.append_null();
                continue;
            };
            let seconds = unit.map_or_else(|| count * DATE.seconds, |unit| count.div_euclid(unit));
            let number = seconds.div_euclid(period.seconds);
            if last.as_ref().is_none_or(|(last, _)| *last != number) {
                let no_date = || Error::new(ErrorKind::Limit, format!("{self}: {seconds} s since 1970 has no date"));
                let time = timestamp_s_to_datetime(seconds).ok_or_else(no_date)?;
                last = Some((number, time.format(period.format).to_string()));
            }
            texts.append_option(last.as_ref().map(|(_, text)| text));
        }
        Ok(texts.finish())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.period {
            Some(period) => write!(f, "{}({})", period.name, self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// The field at `path`, and the indexes that lead to it. A column's own name may have dots in it.
fn find<'a>(fields: &'a Fields, path: &str) -> Option<(Vec<usize>, &'a Field)> {
    if let Some((index, field)) = fields.find(path) {
        return Some((vec![index], field));
    }
    fields.iter().enumerate().find_map(|(index, field)| {
        let DataType::Struct(members) = field.data_type() else { return None };
        let (mut indexes, found) = find(members, path.strip_prefix(field.name().as_str())?.strip_prefix('.')?)?;
        indexes.insert(0, index);
        Some((indexes, found))
    })
}

/// How many of a time's units make a second.
fn per_second(data_type: &DataType) -> Option<i64> {
    match data_type {
        DataType::Timestamp(TimeUnit::Second, _) => Some(1),
        DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Date64 => Some(1000),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Some(1_000_000),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Some(1_000_000_000),
        _ => None,
    }
}

/// Whether every engine reads the same value back from a folder's name.
fn has_exact_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => has_exact_text(values),
        DataType::Boolean | DataType::Date32 | DataType::Decimal128(..) => true,
        _ => data_type.is_integer() || data_type.is_string(),
    }
}

fn described(data_type: &DataType) -> String {
    match data_type {
        DataType::Struct(_) => "a struct".into(),
        DataType::Map(..) => "a map".into(),
        _ if data_type.is_nested() => "a list".into(),
        _ => data_type.to_string(),
    }
}
