//! Numbers, read exactly from their text and written in their shortest form.

use std::str::FromStr;

use crate::{Kind, wire};

/// The digits before and after the point and the exponent, if `text` is a decimal number without a sign.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let is_number =
        is_digits(whole) && is_digits(fraction) && is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
    is_number.then_some((whole, fraction, exponent))
}

/// The value of a number that is whole, however it is written: `1.5e3` is 1500. It never passes through a float.
pub(super) fn read_integer(text: &str) -> Option<i128> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    if !magnitude.starts_with('+')
        && let Ok(value) = magnitude.parse::<u64>()
    {
        return Some(sign * i128::from(value));
    }
    let (whole, fraction, exponent) = split(magnitude)?;
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - significant.len() as i128;
    let value = significant.parse::<u64>().ok()?.checked_mul(10_u64.checked_pow(zeros.try_into().ok()?)?)?;
    Some(sign * i128::from(value))
}

/// An integer as the wire holds it, if it fits `kind`.
pub(crate) fn integer_bits(kind: Kind, value: i128) -> Option<u64> {
    Some(match kind {
        Kind::Int32 | Kind::Sfixed32 => i32::try_from(value).ok()? as u64,
        Kind::Int64 | Kind::Sfixed64 => i64::try_from(value).ok()? as u64,
        Kind::Uint32 | Kind::Fixed32 => u32::try_from(value).ok()?.into(),
        Kind::Sint32 => wire::zigzag(i32::try_from(value).ok()?.into()),
        Kind::Sint64 => wire::zigzag(value.try_into().ok()?),
        _ => value.try_into().ok()?,
    })
}

/// The nearest `f32` or `f64`, unless the number is too large for one.
pub(super) fn read_float<F: FromStr + Into<f64> + Copy>(text: &str) -> Option<F> {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") {
        return text.parse().ok();
    }
    split(text.strip_prefix('-').unwrap_or(text))?;
    text.parse::<F>().ok().filter(|&value| value.into().is_finite())
}

pub(crate) fn write_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

pub(super) fn write_quoted_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.push(b'"');
    write_integer(out, value);
    out.push(b'"');
}

pub(crate) fn write_float<F: serde::Serialize + Into<f64> + Copy>(out: &mut Vec<u8>, value: F) {
    let wide: f64 = value.into();
    let fixed: &[u8] = match wide {
        _ if wide.is_nan() => b"\"NaN\"",
        f64::INFINITY => b"\"Infinity\"",
        f64::NEG_INFINITY => b"\"-Infinity\"",
        // Many readers take `-0` for an integer, and lose its sign.
        0.0 if wide.is_sign_negative() => b"-0.0",
        _ => {
            serde_json::to_writer(&mut *out, &value).expect("a finite number can be written to memory");
            out.truncate(out.strip_suffix(b".0").unwrap_or(out).len());
            return;
        }
    };
    out.extend_from_slice(fixed);
}
