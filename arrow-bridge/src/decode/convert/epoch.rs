//! Integers that count time since 1970, to timestamps.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, UInt32Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use zeroparser::{Error, ErrorKind, Kind};

use super::time::TIMESTAMP_SECONDS;
use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::Conversion;
use crate::decode::store::{Numbers, Store};
use crate::options::nanos_in;

/// An integer to a Timestamp. Finer digits are dropped, and counted.
pub(crate) struct Epoch {
    stored: DataType,
    unit: crate::TimeUnit,
    data_type: DataType,
    /// The integers within the years 1 to 9999, and those of them that the column holds.
    legal: RangeInclusive<i128>,
    fitting: RangeInclusive<i128>,
    /// From the integer's unit to the column's. One of them is 1.
    times: i64,
    over: i64,
    path: String,
    pub zero_is_null: bool,
}

impl Epoch {
    /// For integers of `kind` that count `unit`, and a column of the type Timestamp(`to`, `zone`).
    pub fn new(kind: Kind, unit: crate::TimeUnit, to: TimeUnit, zone: Option<&str>, path: &str) -> Self {
        let (from, into) = (nanos_in(unit.into()), nanos_in(to));
        let (times, over) = ((from / into).max(1), (into / from).max(1));
        let counts = |seconds: i64| i128::from(seconds) * i128::from(nanos_in(TimeUnit::Second) / from);
        let legal = counts(*TIMESTAMP_SECONDS.start())..=counts(TIMESTAMP_SECONDS.end() + 1) - 1;
        let fitting = match to {
            TimeUnit::Nanosecond => (i64::MIN / times).into()..=(i64::MAX / times).into(),
            _ => legal.clone(),
        };
        let (stored, data_type) = (Numbers::data_type(kind), DataType::Timestamp(to, zone.map(Into::into)));
        Self { stored, unit, data_type, legal, fitting, times, over, path: path.to_owned(), zero_is_null: false }
    }

    pub fn data_type(&self) -> DataType {
        self.data_type.clone()
    }

    /// Whether the integer with these bits, as a store has them, converts.
    pub fn holds(&self, bits: u64) -> bool {
        self.fitting.contains(&self.integer(bits))
    }

    fn integer(&self, bits: u64) -> i128 {
        match self.stored {
            DataType::Int32 => (bits as i32).into(),
            DataType::Int64 => (bits as i64).into(),
            _ => bits.into(),
        }
    }

    #[cold]
    fn refusal(&self, integer: i128) -> Error {
        let why = match self.legal.contains(&integer) {
            true => "doesn't fit 64 bits of nanoseconds (`with_time_unit`)",
            false => "is not within the years 1 to 9999; check the unit of its `with_cast`",
        };
        Error::new(ErrorKind::Unrepresentable, format!("{integer} {} since 1970 {why}", self.unit)).within(&self.path)
    }

    /// Rounds down, as a Timestamp message's nanos do.
    fn counts<T: ArrowPrimitiveType<Native: Into<i128>>>(&self, array: &dyn Array) -> (Vec<i64>, Option<NullBuffer>) {
        let integers = array.as_primitive::<T>().values();
        let count = |&integer: &T::Native| match (integer.into(), self.over) {
            (integer, 1) => (integer as i64).wrapping_mul(self.times),
            (integer @ 0.., over) => (integer as u64 / over as u64) as i64,
            (integer, over) => (integer as i64).div_euclid(over),
        };
        let is_set = || BooleanBuffer::collect_bool(integers.len(), |row| integers[row].into() != 0).into();
        (integers.iter().map(count).collect(), self.zero_is_null.then(is_set).or_else(|| array.nulls().cloned()))
    }
}

impl Conversion for Epoch {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        for row in chunk.rows() {
            let integer = self.integer(store.bits(row));
            if !self.fitting.contains(&integer) {
                block.fault(row, self.refusal(integer));
            } else if self.over > 1 && !(integer.unsigned_abs() as u64).is_multiple_of(self.over as u64) {
                block.notes.truncated_rows.push(row);
            }
        }
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        let (counts, nulls) = match self.stored {
            DataType::Int32 => self.counts::<Int32Type>(&array),
            DataType::UInt32 => self.counts::<UInt32Type>(&array),
            DataType::Int64 => self.counts::<Int64Type>(&array),
            _ => self.counts::<UInt64Type>(&array),
        };
        let times = ArrayData::builder(self.data_type()).len(counts.len()).add_buffer(counts.into()).nulls(nulls);
        make_array(times.build().expect("a timestamp is 64 bits"))
    }

    fn width(&self) -> Width {
        Width::fixed(9)
    }
}
