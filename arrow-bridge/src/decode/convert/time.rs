//! `google.protobuf.Timestamp` and `Duration` to Arrow's types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType, Int32Type, Int64Type,
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow_schema::{DataType, TimeUnit};
use zeroparser::internal::Span;
use zeroparser::internal::wire::WireType;

use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::Conversion;
use crate::decode::sieve::{Demand, Sieve, Test, Tests};
use crate::decode::store::Store;

const NANOS_PER_SECOND: i32 = 1_000_000_000;
/// The years 1 to 9999.
pub(super) const TIMESTAMP_SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// 10,000 years.
const DURATION_SECONDS: u64 = 315_576_000_000;

/// A struct of seconds and nanos to a Timestamp or a Duration. Finer digits are dropped, and counted.
pub(crate) struct Time {
    /// A Timestamp or a Duration.
    pub data_type: DataType,
    pub path: String,
}

impl Time {
    /// `NANOS` is the length of the unit.
    fn check_in<const NANOS: i32>(&self, seconds: &Store, nanos: &Store, chunk: Chunk, block: &mut Block) {
        let is_timestamp = matches!(self.data_type, DataType::Timestamp(..));
        for (row, &span) in chunk.rows().zip(chunk.cells) {
            let (seconds, nanos) = (seconds.bits(row) as i64, nanos.bits(row) as i32);
            let is_legal = match is_timestamp {
                true => TIMESTAMP_SECONDS.contains(&seconds) && (0..NANOS_PER_SECOND).contains(&nanos),
                false => {
                    let signs_agree = seconds.signum() * i64::from(nanos.signum()) >= 0;
                    seconds.unsigned_abs() <= DURATION_SECONDS
                        && nanos.unsigned_abs() < NANOS_PER_SECOND as u32
                        && signs_agree
                }
            };
            let fits = NANOS > 1
                || i64::try_from(i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos)).is_ok();
            if !is_legal || !fits {
                let what = if is_timestamp { "Timestamp" } else { "Duration" };
                let why = if is_legal {
                    "doesn't fit 64 bits of nanoseconds (`with_time_unit`)"
                } else {
                    "is outside the legal range"
                };
                let cause = format!("a {what} of {seconds} seconds and {nanos} nanos {why}");
                block.unrepresentable(row, Span(span).start(), &self.path, cause);
            } else if nanos % NANOS != 0 {
                block.notes.truncated.push(Span(span).start().saturating_sub(1));
            }
        }
    }

    fn convert_in<T: ArrowPrimitiveType<Native = i64>, const NANOS: i32>(&self, array: &dyn Array) -> ArrayRef {
        let parts = array.as_struct();
        let (seconds, nanos) =
            (parts.column(0).as_primitive::<Int64Type>(), parts.column(1).as_primitive::<Int32Type>());
        let join = |(&seconds, &nanos): (&i64, &i32)| {
            seconds.wrapping_mul((NANOS_PER_SECOND / NANOS).into()).wrapping_add((nanos / NANOS).into())
        };
        let values: Vec<_> = seconds.values().iter().zip(nanos.values()).map(join).collect();
        Arc::new(PrimitiveArray::<T>::new(values.into(), array.nulls().cloned()).with_data_type(self.data_type.clone()))
    }
}

impl Conversion for Time {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        let (Some(seconds), Some(nanos)) = (store.child(0), store.child(1)) else { return };
        let (DataType::Timestamp(unit, _) | DataType::Duration(unit)) = &self.data_type else { return };
        match unit {
            TimeUnit::Second => self.check_in::<NANOS_PER_SECOND>(seconds, nanos, chunk, block),
            TimeUnit::Millisecond => self.check_in::<1_000_000>(seconds, nanos, chunk, block),
            TimeUnit::Microsecond => self.check_in::<1_000>(seconds, nanos, chunk, block),
            TimeUnit::Nanosecond => self.check_in::<1>(seconds, nanos, chunk, block),
        }
    }

    /// Any two such parts are legal, and fit every unit, however the message's pieces are merged.
    fn demand(&self, stored: Demand) -> Demand {
        let Demand::Message(sieve) = stored else { return Demand::Doubt };
        let limits = [(1, i64::MAX as u64 / NANOS_PER_SECOND as u64), (2, NANOS_PER_SECOND as u64)];
        let tests = limits.map(|(number, limit)| (WireType::Varint.tag(number), Test::Below(limit)));
        Demand::Message(Sieve { tests: Tests::new(tests.into()), passes_unknown: false, ..sieve })
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        use DataType::{Duration, Timestamp};
        match self.data_type {
            Timestamp(TimeUnit::Second, _) => self.convert_in::<TimestampSecondType, NANOS_PER_SECOND>(&array),
            Timestamp(TimeUnit::Millisecond, _) => self.convert_in::<TimestampMillisecondType, 1_000_000>(&array),
            Timestamp(TimeUnit::Microsecond, _) => self.convert_in::<TimestampMicrosecondType, 1_000>(&array),
            Timestamp(TimeUnit::Nanosecond, _) => self.convert_in::<TimestampNanosecondType, 1>(&array),
            Duration(TimeUnit::Second) => self.convert_in::<DurationSecondType, NANOS_PER_SECOND>(&array),
            Duration(TimeUnit::Millisecond) => self.convert_in::<DurationMillisecondType, 1_000_000>(&array),
            Duration(TimeUnit::Microsecond) => self.convert_in::<DurationMicrosecondType, 1_000>(&array),
            _ => self.convert_in::<DurationNanosecondType, 1>(&array),
        }
    }

    fn width(&self) -> Width {
        Width::fixed(8)
    }
}
