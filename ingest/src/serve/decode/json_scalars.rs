//! JSON's strings, numbers and booleans as the values of a column. A value that the column would change is refused.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, PrimitiveArray, StringArray,
    TimestampMicrosecondArray,
};
use arrow_cast::parse::string_to_datetime;
use arrow_schema::DataType;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use serde::Deserialize;
use zeroparser_arrow::internal::exact_decimal;

use super::json::Cell;
use crate::delta::Kind;
use crate::serve::refusal::{Refusal, invalid};

const SHOWN_CHARACTERS: usize = 60;

/// A JSON string, which is copied only if it has escapes.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The cells of one column.
struct Scalars<'a> {
    cells: &'a [Cell<'a>],
    data_type: &'a DataType,
    path: &'a str,
}

pub(super) fn scalars(cells: &[Cell], data_type: &DataType, path: &str) -> Result<ArrayRef, Refusal> {
    let column = Scalars { cells, data_type, path };
    Ok(match *data_type {
        DataType::Boolean => Arc::new(column.collect::<_, BooleanArray>(|json| unquoted(json).parse::<bool>().ok())?),
        DataType::Int8 => column.primitives::<Int8Type>(integer)?,
        DataType::Int16 => column.primitives::<Int16Type>(integer)?,
        DataType::Int32 => column.primitives::<Int32Type>(integer)?,
        DataType::Int64 => column.primitives::<Int64Type>(integer)?,
        DataType::Float32 => column.primitives::<Float32Type>(|json| float(json, f32::is_finite))?,
        DataType::Float64 => column.primitives::<Float64Type>(|json| float(json, f64::is_finite))?,
        DataType::Utf8 => Arc::new(column.collect::<_, StringArray>(text)?),
        DataType::Binary => {
            Arc::new(column.collect::<_, BinaryArray>(|json| BASE64_STANDARD.decode(&*text(json)?).ok())?)
        }
        DataType::Date32 => {
            let date = |json| match text(json) {
                Some(date) => date.parse().ok().map(Date32Type::from_naive_date),
                None => integer(json),
            };
            Arc::new(column.collect::<_, Date32Array>(date)?)
        }
        DataType::Timestamp(..) => {
            let time = |json| match text(json) {
                Some(time) => string_to_datetime(&Utc, &time).ok().map(|time| time.timestamp_micros()),
                None => integer(json),
            };
            Arc::new(column.collect::<_, TimestampMicrosecondArray>(time)?.with_data_type(data_type.clone()))
        }
        DataType::Decimal128(precision, scale) => {
            let decimals: Decimal128Array = column.collect(|json| exact_decimal(unquoted(json), precision, scale))?;
            Arc::new(decimals.with_data_type(data_type.clone()))
        }
        _ => return Err(invalid(format_args!("column {path:?} is {data_type}, which JSON can't fill"))),
    })
}

impl<'a> Scalars<'a> {
    fn collect<T, A: FromIterator<Option<T>>>(&self, parse: impl Fn(&'a str) -> Option<T>) -> Result<A, Refusal> {
        let value =
            |&cell: &Cell<'a>| cell.json.map(|json| parse(json).ok_or_else(|| self.misfit(cell, json))).transpose();
        // Arrow's arrays need to know their length beforehand.
        Ok(self.cells.iter().map(value).collect::<Result<Vec<_>, _>>()?.into_iter().collect())
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        parse: impl Fn(&str) -> Option<T::Native>,
    ) -> Result<ArrayRef, Refusal> {
        Ok(Arc::new(PrimitiveArray::<T>::from_iter(self.collect::<_, Vec<_>>(parse)?)))
    }

    #[cold]
    fn misfit(&self, cell: Cell, json: &str) -> Refusal {
        let more = if json.chars().nth(SHOWN_CHARACTERS).is_some() { "..." } else { "" };
        let kind = Kind::of(self.data_type, self.path, false)
            .map_or_else(|_| self.data_type.to_string(), |kind| kind.to_string());
        cell.bad(self.path, format_args!("{json:.SHOWN_CHARACTERS$}{more} doesn't fit its column, which is {kind}"))
    }
}

fn text(json: &str) -> Option<Cow<'_, str>> {
    json.starts_with('"').then(|| serde_json::from_str(json).ok().map(|Text(text)| text))?
}

/// A number may be in quotes, as 64-bit ones and the keys of a map are.
fn unquoted(json: &str) -> &str {
    json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(json)
}

fn integer<T: TryFrom<i128>>(json: &str) -> Option<T> {
    let digits = unquoted(json);
    digits.parse::<i64>().ok().map(i128::from).or_else(|| exact_decimal(digits, 19, 0))?.try_into().ok()
}

/// Only `"NaN"`, `"Infinity"` and the like may be other than finite.
fn float<T: std::str::FromStr + Copy>(json: &str, is_finite: fn(T) -> bool) -> Option<T> {
    unquoted(json)
        .parse()
        .ok()
        .filter(|&number| is_finite(number) || !json.contains(|digit: char| digit.is_ascii_digit()))
}
