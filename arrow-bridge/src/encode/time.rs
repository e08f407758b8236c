//! `Timestamp`, `Duration`, `Date` and `TimeOfDay`, from Arrow's temporal types.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalDayTimeType, IntervalMonthDayNanoType};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use chrono::{Datelike, NaiveDate};
use zeroparser::Error;
use zeroparser::internal::WellKnownType;

use super::numbers::Numbers;
use super::output::{Envelope, Extent, NARROW, Piece, Runs, window};
use super::rows::Rows;
use super::value::{Fault, Faults, Value, Workspace};
use super::varints::Word;

const NANOS: i64 = 1_000_000_000;
const DAY: i64 = 86_400;
/// The years 1 to 9999.
const TIMESTAMP_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
const DURATION_SECONDS: RangeInclusive<i64> = -315_576_000_000..=315_576_000_000;

/// The writer of a message that stands for a time.
pub(super) struct Time {
    message: WellKnownType,
    /// That of the column's integers. Days and intervals count as seconds.
    unit: TimeUnit,
    envelope: Envelope,
}

impl Time {
    /// `None` if a column of `data_type` is not one of `message`'s.
    pub fn new(message: WellKnownType, data_type: &DataType, envelope: Envelope) -> Option<Self> {
        use WellKnownType::{Date, Duration, TimeOfDay, Timestamp};
        let unit = match (message, data_type) {
            (Timestamp, DataType::Timestamp(unit, _))
            | (Duration, DataType::Duration(unit))
            | (TimeOfDay, DataType::Time32(unit) | DataType::Time64(unit)) => *unit,
            (Date, DataType::Date64) => TimeUnit::Millisecond,
            (Date, DataType::Date32) => TimeUnit::Second,
            (Duration, DataType::Interval(IntervalUnit::DayTime | IntervalUnit::MonthDayNano)) => TimeUnit::Second,
            _ => return None,
        };
        Some(Self { message, unit, envelope })
    }

    /// For a column of plain integers.
    pub fn counted(message: WellKnownType, unit: TimeUnit, envelope: Envelope) -> Self {
        Self { message, unit, envelope }
    }

    /// Each row's seconds and nanoseconds, which never differ in sign.
    fn load(&self, array: &ArrayRef, rows: Rows, faults: &mut Faults) -> Vec<(i64, i64)> {
        let from_parts = |days: i32, nanos: i128| {
            let nanos = i128::from(days) * i128::from(DAY * NANOS) + nanos;
            ((nanos / i128::from(NANOS)) as i64, (nanos % i128::from(NANOS)) as i64)
        };
        let counts: Vec<i64> = match array.data_type() {
            DataType::Interval(IntervalUnit::DayTime) => {
                let values = array.as_primitive::<IntervalDayTimeType>().values();
                return rows.gather(values, |v| from_parts(v.days, i128::from(v.milliseconds) * 1_000_000));
            }
            DataType::Interval(_) => {
                let values = array.as_primitive::<IntervalMonthDayNanoType>().values();
                let vague = (0..rows.len()).filter(|&slot| values[rows.get(slot)].months != 0);
                faults.extend(vague.map(|slot| Fault::new(slot, "an interval of months has no fixed duration")));
                return rows.gather(values, |v| from_parts(v.days, v.nanoseconds.into()));
            }
            DataType::Date32 => counts(array, rows).into_iter().map(|days| days * DAY).collect(),
            temporal if temporal.is_temporal() => counts(array, rows),
            _ => Numbers::int64().load(array, rows, faults).into_iter().map(|count| count as i64).collect(),
        };
        fn split<const PER_SECOND: i64>(counts: &[i64]) -> Vec<(i64, i64)> {
            counts.iter().map(|count| (count / PER_SECOND, count % PER_SECOND * (NANOS / PER_SECOND))).collect()
        }
        match self.unit {
            TimeUnit::Second => split::<1>(&counts),
            TimeUnit::Millisecond => split::<1_000>(&counts),
            TimeUnit::Microsecond => split::<1_000_000>(&counts),
            TimeUnit::Nanosecond => split::<NANOS>(&counts),
        }
    }

    /// The values of the message's fields 1 to 4.
    #[inline]
    fn fields(&self, seconds: i64, nanos: i64) -> Result<[i64; 4], &'static str> {
        if self.message == WellKnownType::Duration {
            let fits = DURATION_SECONDS.contains(&seconds);
            return fits.then_some([seconds, nanos, 0, 0]).ok_or("the duration is longer than 10,000 years");
        }
        let (seconds, nanos) = if nanos < 0 { (seconds - 1, nanos + NANOS) } else { (seconds, nanos) };
        match self.message {
            WellKnownType::TimeOfDay if !(0..=DAY).contains(&seconds) || (seconds == DAY && nanos > 0) => {
                Err("the time is not within a day")
            }
            WellKnownType::TimeOfDay => Ok([seconds / 3600, seconds / 60 % 60, seconds % 60, nanos]),
            _ if !TIMESTAMP_SECONDS.contains(&seconds) => Err("the time is not within the years 1 to 9999"),
            WellKnownType::Date if seconds % DAY != 0 || nanos != 0 => Err("the date is not a whole day"),
            WellKnownType::Date => civil_date(seconds / DAY).ok_or("the date is out of range"),
            _ => Ok([seconds, nanos, 0, 0]),
        }
    }
}

/// The stored integers of a column of dates, times, timestamps or durations.
pub(super) fn counts(array: &dyn Array, rows: Rows) -> Vec<i64> {
    match array.data_type() {
        DataType::Date32 | DataType::Time32(_) => rows.gather(array.to_data().buffer::<i32>(0), i64::from),
        _ => rows.gather(array.to_data().buffer::<i64>(0), |count| count),
    }
}

/// The year, month and day that lie `days` after 1 January 1970.
fn civil_date(days: i64) -> Option<[i64; 4]> {
    let date = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    Some([date.year().into(), date.month().into(), date.day().into(), 0])
}

impl Value for Time {
    fn append(&mut self, array: &ArrayRef, rows: Rows, out: &mut Runs, _: &mut Workspace) -> Result<Faults, Error> {
        let mut faults = Faults::new();
        let times = self.load(array, rows, &mut faults);
        // All bodies are stored before any is copied, since a wide load stalls on fresh narrow stores.
        let mut bodies = vec![([0; NARROW], 0); times.len()];
        for (slot, ((seconds, nanos), (body, len))) in times.into_iter().zip(&mut bodies).enumerate() {
            let fields = self.fields(seconds, nanos).unwrap_or_else(|cause| {
                faults.push(Fault::new(slot, cause));
                [0; 4]
            });
            for (number, value) in (1..).zip(fields).filter(|field| field.1 != 0) {
                body[*len] = number << 3;
                *len += 1 + Word::varint(value as u64).store(window(body, *len + 1));
            }
        }
        let extent = Extent::of(bodies.iter().map(|body| body.1));
        out.push_all(self.envelope, extent, bodies.iter().map(|(body, len)| Piece::new(body, 0, *len)));
        Ok(faults)
    }
}
