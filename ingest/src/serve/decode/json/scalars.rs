//! JSON's strings, numbers and booleans as the values of a column. A value that the column would change is refused.

use std::ops::{Range, RangeInclusive};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::builder::StringBuilder;
use arrow_array::types::Date32Type;
use arrow_array::{ArrayRef, BooleanArray, make_array, new_empty_array};
use arrow_buffer::{Buffer, MutableBuffer, NullBuffer};
use arrow_cast::parse::string_to_datetime;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use zeroparser_arrow::internal::exact_decimal;

/// The years 1 to 9999, in days and in microseconds since 1970. Many readers fail on a time outside them, and it is
/// most likely a count of nanoseconds.
const DAYS: RangeInclusive<i32> = -719_162..=2_932_896;
const MICROSECONDS: RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_300_799_999_999;

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    /// The content of a string.
    Quoted(&'a str),
    /// The text of any other value.
    Bare(&'a str),
}

/// The values of one column, as Arrow lays them out. Only a boolean differs, and takes a byte.
pub(super) struct Scalars {
    data_type: DataType,
    bytes: MutableBuffer,
    layout: Layout,
}

enum Layout {
    Width(usize),
    Offsets(Vec<i32>),
    /// Text is kept here, so that it need not be checked for UTF-8 again.
    Text(StringBuilder),
}

impl Scalars {
    pub fn new(data_type: &DataType) -> Self {
        let layout = match data_type {
            DataType::Utf8 => Layout::Text(StringBuilder::with_capacity(0, 0)),
            DataType::Binary => Layout::Offsets(vec![0]),
            other => Layout::Width(other.primitive_width().unwrap_or(1)),
        };
        Self { data_type: data_type.clone(), bytes: MutableBuffer::new(0), layout }
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// Gives `None` if the value doesn't fit. A number may be in quotes, as 64-bit ones and the keys of a map are.
    #[inline]
    pub fn push(&mut self, token: Token) -> Option<()> {
        match (&mut self.layout, token) {
            (Layout::Text(texts), Token::Quoted(text)) => texts.append_value(text),
            _ => self.push_parsed(token)?,
        }
        Some(())
    }

    #[inline]
    pub fn are_integers(&self) -> bool {
        matches!(self.data_type, DataType::Int32 | DataType::Int64)
    }

    /// For a column of which [`are_integers`](Self::are_integers) holds.
    #[inline]
    pub fn push_integer(&mut self, number: i64) -> Option<()> {
        match self.data_type {
            DataType::Int32 => self.bytes.push(i32::try_from(number).ok()?),
            _ => self.bytes.push(number),
        }
        Some(())
    }

    fn push_parsed(&mut self, token: Token) -> Option<()> {
        let (Token::Quoted(text) | Token::Bare(text), bytes) = (token, &mut self.bytes);
        match (&self.data_type, token) {
            (DataType::Boolean, _) => bytes.push(u8::from(text.parse::<bool>().ok()?)),
            (DataType::Int8, _) => bytes.push(integer::<i8>(text)?),
            (DataType::Int16, _) => bytes.push(integer::<i16>(text)?),
            (DataType::Int32, _) => bytes.push(integer::<i32>(text)?),
            (DataType::Int64, _) => bytes.push(integer::<i64>(text)?),
            (DataType::Float32, _) => bytes.push(float(text, f32::is_finite)?),
            (DataType::Float64, _) => bytes.push(float(text, f64::is_finite)?),
            (&DataType::Decimal128(precision, scale), _) => bytes.push(exact_decimal(text, precision, scale)?),
            (DataType::Date32, _) => bytes.push(days(token).filter(|days| DAYS.contains(days))?),
            (DataType::Timestamp(..), _) => bytes.push(microseconds(token).filter(|time| MICROSECONDS.contains(time))?),
            (DataType::Binary, Token::Quoted(_)) => self.push_bytes(&BASE64_STANDARD.decode(text).ok()?),
            _ => return None,
        }
        Some(())
    }

    /// Makes room for `times` as many values as there are.
    pub fn reserve(&mut self, times: usize) {
        self.bytes.reserve(times * self.bytes.len());
        match &mut self.layout {
            Layout::Width(_) => {}
            Layout::Offsets(offsets) => offsets.reserve(times * offsets.len()),
            Layout::Text(texts) => {
                let (rows, bytes) = (texts.offsets_slice().len(), texts.values_slice().len());
                let sample = texts.finish();
                *texts = StringBuilder::with_capacity(rows + times * rows, bytes + times * bytes);
                texts.extend(&sample);
            }
        }
    }

    /// For a column of bytes.
    fn push_bytes(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        if let Layout::Offsets(offsets) = &mut self.layout {
            // A request is far smaller than 2 GiB, and no value is longer than its JSON.
            offsets.push(self.bytes.len() as i32);
        }
    }

    pub fn push_null(&mut self) {
        match &mut self.layout {
            Layout::Width(width) => self.bytes.extend_zeros(*width),
            Layout::Text(texts) => texts.append_null(),
            Layout::Offsets(_) => self.push_bytes(&[]),
        }
    }

    /// Whether two of these values are equal, however they were spelled.
    pub fn has_twins(&self, rows: Range<usize>) -> bool {
        let value = |row: usize| match &self.layout {
            Layout::Width(width) => &self.bytes[row * width..][..*width],
            Layout::Offsets(offsets) => &self.bytes[offsets[row] as usize..offsets[row + 1] as usize],
            Layout::Text(texts) => {
                let offsets = texts.offsets_slice();
                &texts.values_slice()[offsets[row] as usize..offsets[row + 1] as usize]
            }
        };
        let mut values: Vec<_> = rows.map(value).collect();
        values.sort_unstable();
        values.windows(2).any(|pair| pair[0] == pair[1])
    }

    pub fn finish(self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (rows, buffers) = match self.layout {
            Layout::Text(mut texts) => return Ok(Arc::new(texts.finish())),
            Layout::Offsets(offsets) => (offsets.len() - 1, vec![Buffer::from_vec(offsets), self.bytes.into()]),
            // This is also the way of a map's keys that are nested, of which none can be pushed.
            Layout::Width(_) if self.bytes.is_empty() => return Ok(new_empty_array(&self.data_type)),
            Layout::Width(_) if self.data_type == DataType::Boolean => {
                return Ok(Arc::new(BooleanArray::new(self.bytes.iter().map(|&byte| byte == 1).collect(), nulls)));
            }
            Layout::Width(width) => (self.bytes.len() / width, vec![self.bytes.into()]),
        };
        Ok(make_array(ArrayData::builder(self.data_type).len(rows).buffers(buffers).nulls(nulls).build()?))
    }
}

fn integer<T: TryFrom<i128>>(digits: &str) -> Option<T> {
    digits.parse::<i64>().ok().map(i128::from).or_else(|| exact_decimal(digits, 19, 0))?.try_into().ok()
}

/// Only `"NaN"`, `"Infinity"` and the like may be other than finite.
fn float<T: FromStr + Copy>(text: &str, is_finite: fn(T) -> bool) -> Option<T> {
    text.parse().ok().filter(|&number| is_finite(number) || !text.contains(|digit: char| digit.is_ascii_digit()))
}

fn days(token: Token) -> Option<i32> {
    match token {
        Token::Quoted(date) => date.parse().ok().map(Date32Type::from_naive_date),
        Token::Bare(number) => integer(number),
    }
}

fn microseconds(token: Token) -> Option<i64> {
    match token {
        Token::Quoted(time) => string_to_datetime(&Utc, time).ok().map(|time| time.timestamp_micros()),
        Token::Bare(number) => integer(number),
    }
}
