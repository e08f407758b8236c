//! Gives a source's batches the table's columns: their order, their names and their types. Most need no copy.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Decimal128Array, ListArray, MapArray, RecordBatch, StructArray, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use zeroparser_arrow::internal::exact_decimal;
use zeroparser_cli::exit::wrong_call;

use super::evolution::map_parts;
use super::matching::{Label, MatchBy, pair};
use crate::delta::Kind;

pub(super) struct Conformer {
    schema: SchemaRef,
    columns: Members,
}

/// The columns of a struct, each with the index of its field and the way from that, if it has one.
struct Members(Fields, Vec<Option<(usize, Step)>>);

enum Step {
    Cast(DataType),
    /// From text, which is how Zerobus's Arrow clients send a decimal. It has the column's path, precision and scale.
    Decimal(String, u8, i8),
    Struct(Members),
    List(FieldRef, Box<Step>),
    Map(FieldRef, Members),
}

impl Conformer {
    /// Fails if a column can't hold every value of its field.
    pub fn new(source: &Schema, table: &SchemaRef, by: MatchBy) -> Result<Self> {
        Ok(Self { schema: table.clone(), columns: Members::new(source.fields(), table.fields(), by, "")? })
    }

    pub fn unfilled_columns(&self) -> impl Iterator<Item = &str> {
        let Members(columns, steps) = &self.columns;
        columns.iter().zip(steps).filter(|(_, step)| step.is_none()).map(|(column, _)| column.name().as_str())
    }

    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.columns.apply(batch.columns(), batch.num_rows());
        columns
            .and_then(|columns| RecordBatch::try_new(self.schema.clone(), columns))
            .context("rows don't fit the table")
    }
}

impl Members {
    fn new(fields: &Fields, columns: &Fields, by: MatchBy, prefix: &str) -> Result<Self> {
        let mut steps: Vec<_> = columns.iter().map(|_| None).collect();
        let found = pair(fields, columns.iter().map(|column| Label::of_field(column)), by, prefix)?;
        for (field, column) in found.into_iter().enumerate().filter_map(|(field, column)| Some((field, column?))) {
            let path = format!("{prefix}{}", columns[column].name());
            steps[column] =
                Some((field, Step::new(fields[field].data_type(), columns[column].data_type(), by, &path)?));
        }
        match columns.iter().zip(&steps).find(|(column, step)| step.is_none() && !column.is_nullable()) {
            Some((column, _)) => {
                Err(wrong_call(format!("column \"{prefix}{}\" is NOT NULL, and no field fills it", column.name())))
            }
            None => Ok(Self(columns.clone(), steps)),
        }
    }

    fn apply(&self, arrays: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>, ArrowError> {
        let columns = self.0.iter().zip(&self.1).map(|(column, step)| match step {
            Some((index, step)) => step.apply(&arrays[*index]),
            None => Ok(new_null_array(column.data_type(), rows)),
        });
        columns.collect()
    }

    fn of_struct(&self, array: &StructArray) -> Result<StructArray, ArrowError> {
        StructArray::try_new(self.0.clone(), self.apply(array.columns(), array.len())?, array.nulls().cloned())
    }
}

impl Step {
    fn new(from: &DataType, to: &DataType, by: MatchBy, path: &str) -> Result<Self> {
        Ok(match (from, to) {
            (DataType::Struct(fields), DataType::Struct(columns)) => {
                Self::Struct(Members::new(fields, columns, by, &format!("{path}."))?)
            }
            (DataType::List(item) | DataType::LargeList(item), DataType::List(element)) => {
                Self::List(element.clone(), Box::new(Self::new(item.data_type(), element.data_type(), by, path)?))
            }
            (DataType::Map(ours, _), DataType::Map(theirs, _)) => {
                let parts = map_parts(ours).iter().zip(map_parts(theirs)).enumerate();
                let steps = parts.map(|(index, (from, to))| {
                    Ok(Some((index, Self::new(from.data_type(), to.data_type(), by, path)?)))
                });
                Self::Map(theirs.clone(), Members(map_parts(theirs).clone(), steps.collect::<Result<_>>()?))
            }
            (_, &DataType::Decimal128(precision, scale)) if from.is_string() && by == MatchBy::Name => {
                Self::Decimal(path.into(), precision, scale)
            }
            _ => {
                let (ours, theirs) = (Kind::of(from, path, false)?, Kind::of(to, path, false)?);
                if !holds(&theirs, &ours) {
                    return Err(wrong_call(format!(
                        "column {path:?} is {theirs}, and can't hold its field, which is now {ours}"
                    )));
                }
                Self::Cast(to.clone())
            }
        })
    }

    fn apply(&self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let cast = |array: &ArrayRef, to: &DataType| {
            cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })
        };
        Ok(match (self, array.data_type()) {
            (Self::Cast(to), from) if from == to => array.clone(),
            (Self::Cast(to), DataType::Duration(_)) => {
                cast(&cast(&cast(array, &DataType::Duration(TimeUnit::Microsecond))?, &DataType::Int64)?, to)?
            }
            (Self::Cast(to), _) => cast(array, to)?,
            (&Self::Decimal(ref path, precision, scale), _) => {
                let misfit =
                    |text| format!("{text:?} doesn't fit column {path:?}, which is decimal({precision},{scale})");
                let parse =
                    |text| exact_decimal(text, precision, scale).ok_or_else(|| ArrowError::CastError(misfit(text)));
                let texts = cast(array, &DataType::LargeUtf8)?;
                let decimals = texts.as_string::<i64>().iter().map(|text| text.map(parse).transpose());
                let decimals = Decimal128Array::from(decimals.collect::<Result<Vec<_>, _>>()?);
                Arc::new(decimals.with_precision_and_scale(precision, scale)?)
            }
            (Self::Struct(members), _) => Arc::new(members.of_struct(array.as_struct())?),
            (Self::List(..), DataType::LargeList(item)) => self.apply(&cast(array, &DataType::List(item.clone()))?)?,
            (Self::List(element, step), _) => {
                let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
                Arc::new(ListArray::try_new(element.clone(), offsets, step.apply(&items)?, nulls)?)
            }
            (Self::Map(field, parts), _) => {
                let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
                Arc::new(MapArray::try_new(field.clone(), offsets, parts.of_struct(&entries)?, nulls, false)?)
            }
        })
    }
}

/// Whether every value of `field` is a value of `column`, with the same meaning.
fn holds(column: &Kind, field: &Kind) -> bool {
    let (Kind::Primitive(wide), Kind::Primitive(narrow)) = (column, field) else { return false };
    let integer_digits = |name: &str| {
        [("byte", 3), ("short", 5), ("integer", 10), ("long", 19)].into_iter().find(|known| known.0 == name)
    };
    match (integer_digits(wide), column.decimal(), integer_digits(narrow)) {
        (Some((_, room)), _, Some((_, digits))) => digits <= room,
        (_, Some((precision, scale)), Some((_, digits))) => digits + scale <= precision,
        _ => wide == narrow || matches!((&**wide, &**narrow), ("double", "float") | ("binary", "string")),
    }
}
