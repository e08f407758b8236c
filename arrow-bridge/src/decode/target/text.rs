//! Strings to decimals, and bytes to a fixed size.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, validate_decimal_precision_and_scale,
};
use arrow_array::{Array, ArrayRef, BinaryArray, FixedSizeBinaryArray, PrimitiveArray};
use arrow_cast::parse::parse_decimal;
use arrow_schema::DataType;

use super::checked::{Rule, as_bytes};

/// An error shows this much of a value.
const SHOWN_BYTES: usize = 80;

/// Any layout of text. A dictionary with narrower keys could run out of them within a batch.
pub(super) fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(keys, values) => {
            keys.is_integer() && keys.primitive_width() >= Some(4) && values.is_string()
        }
        other => other.is_string(),
    }
}

pub(super) fn is_binary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
}

/// The precision and scale of a valid decimal type.
pub(super) fn decimal_digits(data_type: &DataType) -> Option<(u8, i8)> {
    Decimal::new(data_type).map(|decimal| (decimal.precision, decimal.scale))
}

/// Text such as `-12.50` or `1.2e3` to a decimal that holds it exactly.
pub(super) struct Decimal {
    precision: u8,
    scale: i8,
    fits: fn(&Self, &str) -> bool,
    convert: fn(&Self, &BinaryArray) -> ArrayRef,
}

impl Decimal {
    pub fn new(to: &DataType) -> Option<Self> {
        match *to {
            DataType::Decimal32(precision, scale) => Self::of::<Decimal32Type>(precision, scale),
            DataType::Decimal64(precision, scale) => Self::of::<Decimal64Type>(precision, scale),
            DataType::Decimal128(precision, scale) => Self::of::<Decimal128Type>(precision, scale),
            DataType::Decimal256(precision, scale) => Self::of::<Decimal256Type>(precision, scale),
            _ => None,
        }
    }

    fn of<T: DecimalType>(precision: u8, scale: i8) -> Option<Self> {
        validate_decimal_precision_and_scale::<T>(precision, scale).ok()?;
        let fits = |decimal: &Self, text: &str| decimal.parse::<T>(text).is_some();
        Some(Self { precision, scale, fits, convert: Self::convert::<T> })
    }

    fn parse<T: DecimalType>(&self, text: &str) -> Option<T::Native> {
        parse_decimal::<T>(text, self.precision, self.scale).ok()
    }

    fn convert<T: DecimalType>(&self, texts: &BinaryArray) -> ArrayRef {
        let parse = |row| {
            str::from_utf8(texts.value(row)).ok().filter(|text| !text.is_empty()).and_then(|text| self.parse::<T>(text))
        };
        let values = (0..texts.len()).map(|row| parse(row).unwrap_or_default()).collect();
        let decimals = PrimitiveArray::<T>::new(values, texts.nulls().cloned());
        Arc::new(decimals.with_data_type(T::TYPE_CONSTRUCTOR(self.precision, self.scale)))
    }

    /// Whether every digit past the scale is zero. Arrow's parser would round the others away.
    fn is_exact(&self, text: &str) -> bool {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let Some(last) = mantissa.rfind(|digit| matches!(digit, '1'..='9')) else { return true };
        let point = mantissa.find('.').unwrap_or(mantissa.len());
        let places = last as i64 - point as i64 + i64::from(last < point);
        exponent.parse::<i32>().is_ok_and(|exponent| places - i64::from(exponent) <= self.scale.into())
    }
}

/// The 128-bit decimal that `text` spells, if it has this precision and scale with no rounding.
pub fn exact_decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let (decimal, text) = (Decimal::of::<Decimal128Type>(precision, scale)?, text.trim_ascii());
    decimal.parse::<Decimal128Type>(text).filter(|_| decimal.is_exact(text))
}

impl Rule for Decimal {
    fn holds(&self, _: u64, bytes: &[u8]) -> bool {
        str::from_utf8(bytes.trim_ascii()).is_ok_and(|text| (self.fits)(self, text) && self.is_exact(text))
    }

    fn show(&self, _: u64, bytes: &[u8]) -> String {
        let more = if bytes.len() > SHOWN_BYTES { "..." } else { "" };
        format!("{:?}{more}", String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN_BYTES)]))
    }

    fn apply(&self, array: ArrayRef) -> ArrayRef {
        (self.convert)(self, &as_bytes(&array))
    }
}

/// Bytes of just this length, such as a UUID or a trace's id.
pub(super) struct FixedSize(pub i32);

impl Rule for FixedSize {
    fn holds(&self, _: u64, bytes: &[u8]) -> bool {
        bytes.len() == self.0 as usize
    }

    fn show(&self, _: u64, bytes: &[u8]) -> String {
        format!("a value of {} bytes", bytes.len())
    }

    fn apply(&self, array: ArrayRef) -> ArrayRef {
        let mut values = Vec::with_capacity(array.len() * self.0 as usize);
        for row in 0..array.len() {
            values.extend_from_slice(array.as_binary::<i32>().value(row));
            values.resize((row + 1) * self.0 as usize, 0);
        }
        Arc::new(FixedSizeBinaryArray::new(self.0, values.into(), array.nulls().cloned()))
    }
}
