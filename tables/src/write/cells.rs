//! A column's values as text and as JSON.

use std::fmt::Write as _;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, Float32Array, Float64Array, Int64Array, LargeBinaryArray, LargeStringArray,
    OffsetSizeTrait, StringViewArray, UInt64Array, make_array,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Fields, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::error::Result;
use crate::nested::{cast_exactly as cast, span};

/// One array, ready to be written value by value.
pub struct Cells {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Signed(Int64Array),
    Unsigned(UInt64Array),
    Single(Float32Array),
    Double(Float64Array),
    /// Ticks, and the number of decimal places that makes them seconds.
    Seconds(Int64Array, u32),
    /// Text that is JSON as it stands: booleans and decimals.
    Bare(LargeStringArray),
    Text(LargeStringArray),
    /// An instant's date and time in UTC, which lacks its `Z`.
    Instant(LargeStringArray),
    Bytes(LargeBinaryArray),
    /// Views and dictionaries are not spelled out ahead, since each value may repeat many times.
    TextViews(StringViewArray),
    ByteViews(BinaryViewArray),
    Keys(Vec<usize>, Box<Cells>),
    /// Each member's name as a JSON string.
    Struct(Vec<(String, Cells)>),
    List(Vec<usize>, Box<Cells>),
    Map(Vec<usize>, Box<[Cells; 2]>),
}

impl Cells {
    /// Prepares `array`.
    pub fn new(array: &dyn Array) -> Result<Self> {
        let nulls = array.logical_nulls();
        let has_values = nulls.as_ref().map_or(0, NullBuffer::null_count) < array.len();
        let values = if has_values { Values::new(array)? } else { Values::Struct(Vec::new()) };
        Ok(Self { nulls, values })
    }

    /// The columns of a table with its structs spread out, in the order of [`flat_names`].
    pub fn flat(columns: &[ArrayRef]) -> Result<Vec<Self>> {
        let mut flat = Vec::new();
        for column in columns {
            match column.as_struct_opt() {
                Some(members) => flat.extend(Self::flat(&members.flatten().1)?),
                None => flat.push(Self::new(column)?),
            }
        }
        Ok(flat)
    }

    /// Whether the value in `row` is null.
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Whether its text is the data's own, and so may look like anything.
    pub fn is_free_text(&self) -> bool {
        match &self.values {
            Values::Keys(_, values) => values.is_free_text(),
            values => {
                matches!(values, Values::Text(_) | Values::Bytes(_) | Values::TextViews(_) | Values::ByteViews(_))
            }
        }
    }

    /// Appends a value with no quotes: nothing for a null, and JSON for a nested value.
    ///
    /// Lists and maps are cut short once `out` is longer than `end`.
    pub fn write_text(&self, row: usize, out: &mut String, end: usize) {
        match &self.values {
            _ if self.is_null(row) => {}
            Values::Signed(values) => out.push_str(itoa::Buffer::new().format(values.value(row))),
            Values::Unsigned(values) => out.push_str(itoa::Buffer::new().format(values.value(row))),
            Values::Single(values) => write_float(values.value(row), out),
            Values::Double(values) => write_float(values.value(row), out),
            Values::Seconds(ticks, places) => write_seconds(ticks.value(row), *places, out),
            Values::Bare(values) | Values::Text(values) => out.push_str(values.value(row)),
            Values::Instant(values) => out.extend([values.value(row), "Z"]),
            Values::Bytes(values) => BASE64_STANDARD.encode_string(values.value(row), out),
            Values::TextViews(values) => out.push_str(values.value(row)),
            Values::ByteViews(values) => BASE64_STANDARD.encode_string(values.value(row), out),
            Values::Keys(keys, values) => values.write_text(keys[row], out, end),
            Values::Struct(_) | Values::List(..) | Values::Map(..) => self.write_json(row, out, end),
        }
    }

    /// Appends a value as JSON, cut short like [`write_text`](Self::write_text).
    pub fn write_json(&self, row: usize, out: &mut String, end: usize) {
        match &self.values {
            _ if self.is_null(row) => out.push_str("null"),
            Values::Single(values) if !values.value(row).is_finite() => self.write_quoted(row, out, end),
            Values::Double(values) if !values.value(row).is_finite() => self.write_quoted(row, out, end),
            Values::Text(_) | Values::Instant(_) | Values::Bytes(_) | Values::TextViews(_) | Values::ByteViews(_) => {
                self.write_quoted(row, out, end)
            }
            Values::Keys(keys, values) => values.write_json(keys[row], out, end),
            Values::Struct(members) => write_joined(['{', '}'], 0..members.len(), out, end, |member, out| {
                let (name, cells) = &members[member];
                out.extend([name, ":"]);
                cells.write_json(row, out, end);
            }),
            Values::List(offsets, items) => {
                write_joined(['[', ']'], offsets[row]..offsets[row + 1], out, end, |item, out| {
                    items.write_json(item, out, end)
                });
            }
            Values::Map(offsets, entries) => {
                write_joined(['{', '}'], offsets[row]..offsets[row + 1], out, end, |entry, out| {
                    entries[0].write_quoted(entry, out, end);
                    out.push(':');
                    entries[1].write_json(entry, out, end);
                })
            }
            _ => self.write_text(row, out, end),
        }
    }

    /// Appends a value's text as a JSON string.
    fn write_quoted(&self, row: usize, out: &mut String, end: usize) {
        let start = out.len();
        out.push('"');
        self.write_text(row, out, end);
        if out.as_bytes()[start + 1..].iter().fold(false, |found, &byte| found | matches!(byte, ..b' ' | b'"' | b'\\'))
        {
            let escaped = json_string(&out[start + 1..]);
            out.replace_range(start.., &escaped);
        } else {
            out.push('"');
        }
    }
}

impl Values {
    fn new(array: &dyn Array) -> Result<Self> {
        let signed = || Result::<_>::Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
        let text = |array: &dyn Array| Result::<_>::Ok(cast(array, &DataType::LargeUtf8)?.as_string::<i64>().clone());
        Ok(match array.data_type() {
            DataType::UInt64 => Self::Unsigned(array.as_primitive::<UInt64Type>().clone()),
            DataType::Float32 => Self::Single(array.as_primitive::<Float32Type>().clone()),
            DataType::Float64 => Self::Double(array.as_primitive::<Float64Type>().clone()),
            DataType::Duration(TimeUnit::Second) => Self::Signed(signed()?),
            DataType::Duration(TimeUnit::Millisecond) => Self::Seconds(signed()?, 3),
            DataType::Duration(TimeUnit::Microsecond) => Self::Seconds(signed()?, 6),
            DataType::Duration(TimeUnit::Nanosecond) => Self::Seconds(signed()?, 9),
            DataType::Timestamp(unit, Some(_)) => {
                let in_utc = array.to_data().into_builder().data_type(DataType::Timestamp(*unit, None)).build()?;
                Self::Instant(text(&make_array(in_utc))?)
            }
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members = members.map(|(field, column)| Ok((json_string(field.name()), Cells::new(column)?)));
                Self::Struct(members.collect::<Result<_>>()?)
            }
            DataType::List(_) => Self::list(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())?,
            DataType::LargeList(_) => Self::list(array.as_list::<i64>().offsets(), array.as_list::<i64>().values())?,
            DataType::FixedSizeList(item, _) => Self::new(&cast(array, &DataType::LargeList(item.clone()))?)?,
            DataType::Map(..) => {
                let map = array.as_map();
                let (offsets, keys) = spanned(map.offsets(), map.keys())?;
                Self::Map(offsets, Box::new([keys, spanned(map.offsets(), map.values())?.1]))
            }
            DataType::Utf8View => Self::TextViews(array.as_string_view().clone()),
            DataType::BinaryView => Self::ByteViews(array.as_binary_view().clone()),
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                Self::Keys(dictionary.normalized_keys(), Box::new(Cells::new(dictionary.values())?))
            }
            DataType::Binary | DataType::LargeBinary | DataType::FixedSizeBinary(_) => {
                Self::Bytes(cast(array, &DataType::LargeBinary)?.as_binary::<i64>().clone())
            }
            DataType::Boolean | DataType::Decimal128(..) => Self::Bare(text(array)?),
            data_type if data_type.is_integer() => Self::Signed(signed()?),
            _ => Self::Text(text(array)?),
        })
    }

    fn list<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> Result<Self> {
        let (offsets, items) = spanned(offsets, items)?;
        Ok(Self::List(offsets, Box::new(items)))
    }
}

/// Only the items that `offsets` cover, with offsets into those. A slice of a list still holds all the others.
fn spanned<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> Result<(Vec<usize>, Cells)> {
    let own = span(offsets, 0..offsets.len() - 1);
    Ok((offsets.iter().map(|at| at.as_usize() - own.start).collect(), Cells::new(&items.slice(own.start, own.len()))?))
}

/// The names of a table's columns with its structs spread out, such as `customer.name`.
pub fn flat_names(fields: &Fields) -> Vec<String> {
    let mut names = Vec::new();
    for field in fields {
        match field.data_type() {
            DataType::Struct(members) => {
                names.extend(flat_names(members).iter().map(|member| format!("{}.{member}", field.name())));
            }
            _ => names.push(field.name().clone()),
        }
    }
    names
}

fn json_string(text: &str) -> String {
    serde_json::to_string(text).expect("any text is a JSON string")
}

fn write_joined(
    brackets: [char; 2],
    items: Range<usize>,
    out: &mut String,
    end: usize,
    write: impl Fn(usize, &mut String),
) {
    out.push(brackets[0]);
    for item in items.clone() {
        if out.len() > end {
            return;
        }
        if item > items.start {
            out.push(',');
        }
        write(item, out);
    }
    out.push(brackets[1]);
}

/// The shortest digits that read back as `value`, or ProtoJSON's word for it.
fn write_float<F: zmij::Float + Into<f64> + Copy>(value: F, out: &mut String) {
    match value.into() {
        f64::INFINITY => out.push_str("Infinity"),
        f64::NEG_INFINITY => out.push_str("-Infinity"),
        _ => out.push_str(zmij::Buffer::new().format(value)),
    }
}

fn write_seconds(ticks: i64, places: u32, out: &mut String) {
    let (sign, size, second) = (if ticks < 0 { "-" } else { "" }, ticks.unsigned_abs(), 10_u64.pow(places));
    write!(out, "{sign}{}.{:02$}", size / second, size % second, places as usize).expect("a string takes any text");
}
