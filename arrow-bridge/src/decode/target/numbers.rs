//! Integers to other integers, floats, decimals, dates and times; and doubles to floats.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, TimeUnit};
use zeroparser::Kind;

use super::checked::{Rule, cast, relabel};
use super::shape::time_unit;
use super::text::decimal_digits;
use crate::decode::store::Numbers;
use crate::options::nanos_in;

const MICROS_PER_DAY: i128 = 86_400_000_000;

/// The range of an integer type.
fn range_of(data_type: &DataType) -> Option<RangeInclusive<i128>> {
    let bits = 8 * data_type.primitive_width().filter(|_| data_type.is_integer())?;
    Some(if data_type.is_signed_integer() { -(1 << (bits - 1))..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 })
}

/// Int64 counts of the unit of `to`, as `to`.
pub(super) fn as_time(counts: ArrayRef, to: &DataType) -> ArrayRef {
    relabel(&if matches!(to, DataType::Time32(_)) { cast(&counts, &DataType::Int32) } else { counts }, to)
}

/// An integer to a type that holds every integer of a range.
pub(super) struct Integer {
    from: RangeInclusive<i128>,
    range: RangeInclusive<i128>,
    to: DataType,
    truncated: Arc<AtomicU64>,
}

impl Integer {
    /// A time is made only from 64 bits: 32 can't hold microseconds, so they would be a misreading.
    pub fn new(kind: Kind, to: &DataType, truncated: &Arc<AtomicU64>) -> Option<Self> {
        let stored = Numbers::data_type(kind);
        let around_zero = |most: i128| -most..=most;
        let range = match (to, time_unit(to)) {
            (_, Some(_)) if stored.primitive_width() != Some(8) => return None,
            (DataType::Time32(_) | DataType::Time64(_), Some(_)) => 0..=MICROS_PER_DAY - 1,
            (_, Some(TimeUnit::Nanosecond)) => around_zero(i128::from(i64::MAX / 1000)),
            (_, Some(_)) => range_of(&DataType::Int64)?,
            (DataType::Date32 | DataType::Date64, _) => range_of(&DataType::Int32)?,
            (DataType::Float32, _) => around_zero(1 << f32::MANTISSA_DIGITS),
            (DataType::Float64, _) => around_zero(1 << f64::MANTISSA_DIGITS),
            _ => match decimal_digits(to) {
                // Twenty digits hold any 64 bits.
                Some((precision, scale @ 0..)) => {
                    around_zero(10_i128.pow(precision.checked_sub(scale as u8)?.min(20).into()) - 1)
                }
                _ => range_of(to)?,
            },
        };
        Some(Self { from: range_of(&stored)?, range, to: to.clone(), truncated: truncated.clone() })
    }

    /// The store's bits are not sign-extended.
    fn value(&self, bits: u64) -> i128 {
        let value = i128::from(bits);
        if value > *self.from.end() { value + 2 * self.from.start() } else { value }
    }

    /// A timestamp is rounded down and a duration towards zero, as Timestamp and Duration messages are.
    fn rescale(&self, micros: ArrayRef, unit: TimeUnit) -> ArrayRef {
        let micros = micros.as_primitive::<Int64Type>();
        let step = nanos_in(unit) / 1000;
        Arc::new(match step {
            0 => micros.unary::<_, Int64Type>(|micros| micros.wrapping_mul(1000)),
            1 => micros.clone(),
            _ => {
                let finer = micros.values().iter().filter(|&micros| micros % step != 0).count();
                self.truncated.fetch_add(finer as u64, Ordering::Relaxed);
                let is_duration = matches!(self.to, DataType::Duration(_));
                micros.unary(|micros| if is_duration { micros / step } else { micros.div_euclid(step) })
            }
        })
    }
}

impl Rule for Integer {
    fn can_fail(&self) -> bool {
        !(self.range.contains(self.from.start()) && self.range.contains(self.from.end()))
    }

    fn holds(&self, bits: u64, _: &[u8]) -> bool {
        self.range.contains(&self.value(bits))
    }

    fn show(&self, bits: u64, _: &[u8]) -> String {
        self.value(bits).to_string()
    }

    fn apply(&self, array: ArrayRef) -> ArrayRef {
        match (&self.to, time_unit(&self.to)) {
            (to, Some(unit)) => as_time(self.rescale(cast(&array, &DataType::Int64), unit), to),
            (DataType::Date32 | DataType::Date64, _) => {
                cast(&relabel(&cast(&array, &DataType::Int32), &DataType::Date32), &self.to)
            }
            (to, _) => cast(&array, to),
        }
    }
}

/// A double to the nearest float, unless it is too large for any.
pub(super) struct Narrow;

impl Rule for Narrow {
    fn holds(&self, bits: u64, _: &[u8]) -> bool {
        let value = f64::from_bits(bits);
        (value as f32).is_finite() == value.is_finite()
    }

    fn show(&self, bits: u64, _: &[u8]) -> String {
        format!("{:e}", f64::from_bits(bits))
    }

    fn apply(&self, array: ArrayRef) -> ArrayRef {
        use arrow_array::types::{Float32Type, Float64Type};
        Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float32Type>(|value| value as f32))
    }
}
