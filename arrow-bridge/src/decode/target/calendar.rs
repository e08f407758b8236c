//! `google.type.Date` and `TimeOfDay` to Arrow's types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, Date32Array, Int64Array};
use arrow_schema::DataType;
use chrono::NaiveDate;
use zeroparser::internal::Span;

use super::checked::does_not_fit;
use super::fitter::Wanted;
use super::numbers::as_time;
use super::shape::time_unit;
use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::Conversion;
use crate::decode::store::Store;
use crate::options::nanos_in;

/// Each present row of a struct of `N` int32 fields, with where its message starts.
fn stored<'a, const N: usize>(
    store: &'a Store,
    chunk: Chunk<'a>,
) -> impl Iterator<Item = (usize, usize, [i32; N])> + 'a {
    chunk.rows().enumerate().filter(move |&(index, _)| chunk.is_present(index)).map(move |(index, row)| {
        let parts = std::array::from_fn(|part| store.child(part).map_or(0, |part| part.bits(row) as i32));
        (row, Span(chunk.cells[index]).start(), parts)
    })
}

/// Each row of the array that such a struct becomes.
fn finished<const N: usize>(array: &dyn Array) -> impl Iterator<Item = [i32; N]> {
    let parts: [_; N] = std::array::from_fn(|part| array.as_struct().column(part).as_primitive::<Int32Type>().values());
    (0..array.len()).map(move |row| parts.map(|part| part[row]))
}

struct Names {
    column: String,
    data_type: DataType,
    path: String,
}

impl Names {
    fn of(wanted: &Wanted) -> Self {
        Self {
            column: wanted.column.clone(),
            data_type: wanted.field.data_type().clone(),
            path: wanted.place.path.clone(),
        }
    }
}

/// Year, month and day to Date32. The message's partial dates, which have zeros, are no day.
pub(super) struct Date(Names);

impl Date {
    pub fn new(wanted: &Wanted) -> Self {
        Self(Names::of(wanted))
    }

    fn days([year, month, day]: [i32; 3]) -> Option<i32> {
        let date = NaiveDate::from_ymd_opt(year, month.try_into().ok()?, day.try_into().ok()?)?;
        (1..=9999).contains(&year).then(|| date.to_epoch_days())
    }

    pub fn refusal(&self, [year, month, day]: [i32; 3]) -> String {
        does_not_fit(&format!("{year:04}-{month:02}-{day:02} is no day, and"), &self.0.column, &self.0.data_type)
    }
}

impl Conversion for Date {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        for (row, at, parts) in stored(store, chunk).filter(|&(.., parts)| Self::days(parts).is_none()) {
            block.unrepresentable(row, at, &self.0.path, self.refusal(parts));
        }
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        let days = finished(&array).map(|parts| Self::days(parts).unwrap_or(0));
        Arc::new(Date32Array::new(days.collect(), array.nulls().cloned()))
    }
}

/// Hours, minutes, seconds and nanos to a time. Arrow has no 24:00:00 and no leap second.
pub(super) struct TimeOfDay {
    names: Names,
    /// The nanoseconds in the column's unit.
    step: i64,
}

impl TimeOfDay {
    pub fn new(wanted: &Wanted) -> Option<Self> {
        Some(Self { names: Names::of(wanted), step: nanos_in(time_unit(wanted.field.data_type())?) })
    }

    fn nanos(parts: [i32; 4]) -> Option<i64> {
        let mut parts = parts.into_iter().map(i64::from).zip([24, 60, 60, 1_000_000_000]);
        parts.try_fold(0, |sum, (part, count)| (0..count).contains(&part).then(|| sum * count + part))
    }
}

impl Conversion for TimeOfDay {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        for (row, at, parts @ [hours, minutes, seconds, nanos]) in stored(store, chunk) {
            match Self::nanos(parts) {
                Some(nanos) if nanos % self.step != 0 => block.notes.truncated.push(at.saturating_sub(1)),
                Some(_) => {}
                None => {
                    let value = format!("{hours:02}:{minutes:02}:{seconds:02}.{nanos:09}");
                    block.unrepresentable(
                        row,
                        at,
                        &self.names.path,
                        does_not_fit(&value, &self.names.column, &self.names.data_type),
                    );
                }
            }
        }
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        let counts = finished(&array).map(|parts| Self::nanos(parts).unwrap_or(0) / self.step);
        as_time(Arc::new(Int64Array::new(counts.collect(), array.nulls().cloned())), &self.names.data_type)
    }

    fn width(&self) -> Width {
        Width::fixed(8)
    }
}
