//! Decimals, dates and times, for fields that hold them as a plain integer or as a string.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use zeroparser::Error;

use super::output::{Envelope, Runs};
use super::rows::Rows;
use super::time::counts;
use super::value::{Faults, Value, Workspace};
use crate::options::nanos_in;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// Whether a column holds times, which an integer field can take only in a stated unit.
pub(super) fn is_time(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(..) | DataType::Duration(_) | DataType::Time32(_) | DataType::Time64(_))
}

/// How a column's values become the integers of a field.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Decimal,
    /// The nanoseconds in one of the column's units and in one of the field's, and the latter's name.
    Time(i128, i128, &'static str),
}

impl Scale {
    /// `None` if the column is no decimal, date or time, or is a time and the field has no `unit`.
    pub fn new(data_type: &DataType, unit: Option<TimeUnit>) -> Option<Self> {
        let nanos = |unit| i128::from(nanos_in(unit));
        let name = |unit| match unit {
            TimeUnit::Second => "seconds",
            TimeUnit::Millisecond => "milliseconds",
            TimeUnit::Microsecond => "microseconds",
            TimeUnit::Nanosecond => "nanoseconds",
        };
        match *data_type {
            DataType::Date32 => Some(Self::Time(NANOS_PER_DAY, NANOS_PER_DAY, "days")),
            DataType::Date64 => Some(Self::Time(nanos(TimeUnit::Millisecond), NANOS_PER_DAY, "days")),
            DataType::Timestamp(own, _) | DataType::Duration(own) | DataType::Time32(own) | DataType::Time64(own) => {
                unit.map(|unit| Self::Time(nanos(own), nanos(unit), name(unit)))
            }
            _ => data_type.is_decimal().then_some(Self::Decimal),
        }
    }

    /// The integer of each of `rows`, or why it has none.
    pub fn load(self, array: &dyn Array, rows: Rows) -> Vec<Result<i128, String>> {
        let Self::Time(from, to, name) = self else {
            return rows.iter().map(|row| whole(&digits(array, row))).collect();
        };
        let convert = |count| {
            let nanos = i128::from(count) * from;
            (nanos % to == 0).then(|| nanos / to).ok_or_else(|| format!("the time is not a whole number of {name}"))
        };
        counts(array, rows).into_iter().map(convert).collect()
    }
}

fn digits(decimals: &dyn Array, row: usize) -> String {
    match decimals.data_type() {
        DataType::Decimal32(..) => decimals.as_primitive::<Decimal32Type>().value_as_string(row),
        DataType::Decimal64(..) => decimals.as_primitive::<Decimal64Type>().value_as_string(row),
        DataType::Decimal128(..) => decimals.as_primitive::<Decimal128Type>().value_as_string(row),
        _ => decimals.as_primitive::<Decimal256Type>().value_as_string(row),
    }
}

fn whole(digits: &str) -> Result<i128, String> {
    let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if fraction.bytes().any(|digit| digit != b'0') {
        return Err(format!("{digits} is not a whole number"));
    }
    integer.parse().map_err(|_| format!("{digits} is out of range"))
}

/// The writer of a string field from a column of decimals, with all the digits of its scale.
pub(super) struct DecimalText(pub Envelope);

impl Value for DecimalText {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        rows.iter().for_each(|row| out.push(self.0, digits(array, row).as_bytes()));
        workspace.afford(out.bytes.len())?;
        Ok(Faults::new())
    }
}
