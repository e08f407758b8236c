//! The times that Arrow's reader can get wrong unnoticed.
//!
//! It reads INT96, Spark's default, as 64 bits of nanoseconds, which wrap around outside the years 1677 to 2262.
//! It reads INTERVAL, which DuckDB writes, without its months and as signed numbers. And it knows nothing of the Julian
//! calendar, in which Hive and older Spark count early days.

use arrow_schema::TimeUnit;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::data_type::{DataType, FixedLenByteArrayType, Int32Type, Int64Type, Int96Type};

use super::Footer;
use super::weight::Weight;
use crate::error::{Error, ErrorKind, Result};

/// The keys of a file's metadata that tell its calendar.
pub(crate) const CALENDAR_KEYS: [&str; 5] = [SPARK_VERSION, LEGACY_DATES, LEGACY_INT96, SPARK_ZONE, HIVE_PROLEPTIC];
pub(super) const SPARK_VERSION: &str = "org.apache.spark.version";
const LEGACY_DATES: &str = "org.apache.spark.legacyDateTime";
const LEGACY_INT96: &str = "org.apache.spark.legacyINT96";
const SPARK_ZONE: &str = "org.apache.spark.timeZone";
const HIVE_PROLEPTIC: &str = "writer.date.proleptic";

/// 1582-10-15, from which the two calendars agree, in days since 1970.
const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// 1900-01-01 in seconds since 1970. Before it, legacy times also follow another history of the writer's time zone.
const FIRST_AGREED_SECOND: i64 = -2_208_988_800;

/// How a file counts early days.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Calendar<'a> {
    has_legacy_dates: bool,
    has_legacy_int96: bool,
    zone: Option<&'a str>,
}

impl Calendar<'_> {
    /// Whether it is Gregorian throughout a table. How it counts INT96 times matters only if the table has some.
    pub fn is_modern(self, has_int96: bool) -> bool {
        !(self.has_legacy_dates || has_int96 && self.has_legacy_int96)
    }
}

fn inexact(why: &str) -> Error {
    Error::new(ErrorKind::Unsupported, why)
}

impl Footer {
    pub(crate) fn calendar(&self) -> Calendar<'_> {
        let numbers = |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
        let is_before = |first: [u32; 2]| self.value(SPARK_VERSION).is_some_and(|spark| numbers(spark)[..] < first[..]);
        let is_hive = self.value(HIVE_PROLEPTIC) == Some("false");
        let has_legacy_dates = is_hive || is_before([3, 0]) || self.value(LEGACY_DATES).is_some();
        let has_legacy_int96 = is_hive || is_before([3, 1]) || self.value(LEGACY_INT96).is_some();
        Calendar { has_legacy_dates, has_legacy_int96, zone: self.value(SPARK_ZONE) }
    }

    /// Refuses a file that has a value which means another day to a reader that doesn't know its calendar.
    pub(crate) fn check_calendar(&self) -> Result<()> {
        let Calendar { has_legacy_dates, has_legacy_int96, zone } = self.calendar();
        let first_second = match zone {
            Some("UTC" | "Etc/UTC" | "GMT" | "Z") => i64::from(FIRST_GREGORIAN_DAY) * 86_400,
            _ => FIRST_AGREED_SECOND,
        };
        for (index, column) in self.columns().iter().enumerate() {
            let is_local =
                matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(t)) if !t.is_adjusted_to_u_t_c);
            let counted = |per_second: i64| self.all::<Int64Type>(index, |&count| count >= first_second * per_second);
            let is_agreed = match column.converted_type() {
                _ if column.physical_type() == Type::INT96 && has_legacy_int96 => {
                    self.all::<Int96Type>(index, |time| time.to_seconds() >= first_second)?
                }
                _ if is_local || !has_legacy_dates => true,
                ConvertedType::DATE => self.all::<Int32Type>(index, |&day| day >= FIRST_GREGORIAN_DAY)?,
                ConvertedType::TIMESTAMP_MILLIS => counted(1_000)?,
                ConvertedType::TIMESTAMP_MICROS => counted(1_000_000)?,
                _ => true,
            };
            if !is_agreed {
                let why = "it has a date before 1582-10-15 or a time before 1900 in the legacy Julian calendar of \
                           Spark and Hive; write it again with Spark's rebase modes set to CORRECTED";
                return Err(inexact(why).within(format_args!("column {}", column.path())));
            }
        }
        Ok(())
    }

    /// The unit that holds all the values of an INT96 column.
    pub(super) fn int96_unit(&self, column: usize) -> Result<TimeUnit> {
        let is_unwrapped = |count: i64, per_second: i64, seconds: i64| (count / per_second).abs_diff(seconds) <= 1;
        if self.all::<Int96Type>(column, |time| is_unwrapped(time.to_nanos(), 1_000_000_000, time.to_seconds()))? {
            return Ok(TimeUnit::Nanosecond);
        }
        let fits_micros = self.all::<Int96Type>(column, |time| {
            is_unwrapped(time.to_micros(), 1_000_000, time.to_seconds())
                && time.to_micros().wrapping_mul(1000) == time.to_nanos()
        })?;
        let why = "neither nanoseconds nor microseconds can hold its INT96 times in 64 bits";
        let refusal = || inexact(why).within(format_args!("column {}", self.columns()[column].path()));
        fits_micros.then_some(TimeUnit::Microsecond).ok_or_else(refusal)
    }

    /// An interval is three unsigned, little-endian words: months, days and milliseconds.
    pub(super) fn check_intervals(&self) -> Result<()> {
        let intervals = self.columns().iter().enumerate();
        for (index, column) in intervals.filter(|(_, column)| column.converted_type() == ConvertedType::INTERVAL) {
            let is_exact = |bytes: &[u8]| matches!(bytes, [0, 0, 0, 0, _, _, _, ..0x80, _, _, _, ..0x80]);
            if !self.all::<FixedLenByteArrayType>(index, |interval| is_exact(interval.data()))? {
                let why = "an INTERVAL has months, or over 596 hours beside its days; \
                           store integers and give `with_time_unit`";
                return Err(inexact(why).within(format_args!("column {}", column.path())));
            }
        }
        Ok(())
    }

    /// Whether every value of a column passes `test`.
    fn all<T: DataType>(&self, column: usize, test: impl Fn(&T::T) -> bool) -> Result<bool> {
        let mut passes = true;
        for group in self.row_groups() {
            let visit = |values: &[T::T], _: &mut Vec<i16>, _: &mut Vec<i16>| {
                passes &= values.iter().all(&test);
                Ok(())
            };
            Weight::of(self, group, column)
                .and_then(|weight| self.scan::<T>(weight, visit))
                .map_err(|error| error.within(self.place(group, column)))?;
        }
        Ok(passes)
    }
}
