//! Timestamps and durations as text.

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, NaiveDate, Timelike};

/// From 0001-01-01T00:00:00Z to 9999-12-31T23:59:59Z.
const TIMESTAMP_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// Ten thousand years.
const MAX_DURATION_SECONDS: u64 = 315_576_000_000;
const MAX_NANOS: i32 = 999_999_999;

/// Appends a Timestamp in quotes, unless it is outside its legal range.
pub(super) fn write_timestamp(out: &mut Vec<u8>, seconds: i64, nanos: i32) -> Option<()> {
    if !TIMESTAMP_SECONDS.contains(&seconds) || !(0..=MAX_NANOS).contains(&nanos) {
        return None;
    }
    let time = DateTime::from_timestamp(seconds, 0)?.naive_utc();
    out.push(b'"');
    write_digits(out, time.year().unsigned_abs(), 4);
    let parts = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    for (&mark, value) in b"--T::".iter().zip(parts) {
        out.push(mark);
        write_digits(out, value, 2);
    }
    write_fraction(out, nanos);
    out.extend_from_slice(b"Z\"");
    Some(())
}

/// Appends a Duration in quotes, unless it is outside its legal range or its parts differ in sign.
pub(super) fn write_duration(out: &mut Vec<u8>, seconds: i64, nanos: i32) -> Option<()> {
    let is_in_range = seconds.unsigned_abs() <= MAX_DURATION_SECONDS && (-MAX_NANOS..=MAX_NANOS).contains(&nanos);
    if !is_in_range || seconds.signum() * i64::from(nanos) < 0 {
        return None;
    }
    out.extend_from_slice(if seconds < 0 || nanos < 0 { b"\"-" } else { b"\"" });
    out.extend_from_slice(itoa::Buffer::new().format(seconds.abs()).as_bytes());
    write_fraction(out, nanos.abs());
    out.extend_from_slice(b"s\"");
    Some(())
}

/// The seconds and nanoseconds of RFC 3339 text, with `T` and `Z` in upper case.
pub(super) fn read_timestamp(text: &str) -> Option<(i64, i32)> {
    let (local, offset) = match text.strip_suffix('Z') {
        Some(local) => (local, 0),
        None => {
            let (local, zone) = text.split_at_checked(text.len().checked_sub(6)?)?;
            let sign = if zone.starts_with('-') { -1 } else { 1 };
            let [hours, minutes] = numbers(zone.strip_prefix(['+', '-'])?, ':', [2, 2])?;
            (local, (hours < 24 && minutes < 60).then_some(sign * i64::from(hours * 3600 + minutes * 60))?)
        }
    };
    let (whole, nanos) = split_fraction(local)?;
    let (date, time) = whole.split_once('T')?;
    let [year, month, day] = numbers(date, '-', [4, 2, 2])?;
    let [hour, minute, second] = numbers(time, ':', [2, 2, 2])?;
    let local = NaiveDate::from_ymd_opt(year as i32, month, day)?.and_hms_opt(hour, minute, second)?;
    let seconds = local.and_utc().timestamp() - offset;
    (year > 0 && TIMESTAMP_SECONDS.contains(&seconds)).then_some((seconds, nanos))
}

/// The seconds and nanoseconds of text such as `-1.5s`.
pub(super) fn read_duration(text: &str) -> Option<(i64, i32)> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    let (whole, nanos) = split_fraction(magnitude.strip_suffix('s')?)?;
    let seconds = digits(whole).filter(|seconds| seconds.unsigned_abs() <= MAX_DURATION_SECONDS)?;
    Some((i64::from(sign) * seconds, sign * nanos))
}

fn write_digits(out: &mut Vec<u8>, mut value: u32, width: usize) {
    let start = out.len();
    out.resize(start + width, b'0');
    for digit in out[start..].iter_mut().rev() {
        *digit += (value % 10) as u8;
        value /= 10;
    }
}

/// Appends 0, 3, 6 or 9 decimals: the fewest that lose nothing.
fn write_fraction(out: &mut Vec<u8>, nanos: i32) {
    let (value, width) = match nanos {
        0 => return,
        _ if nanos % 1_000_000 == 0 => (nanos / 1_000_000, 3),
        _ if nanos % 1000 == 0 => (nanos / 1000, 6),
        _ => (nanos, 9),
    };
    out.push(b'.');
    write_digits(out, value.unsigned_abs(), width);
}

fn split_fraction(text: &str) -> Option<(&str, i32)> {
    let Some((whole, fraction)) = text.split_once('.') else { return Some((text, 0)) };
    let scale = 10_i64.pow(9_usize.checked_sub(fraction.len())? as u32);
    Some((whole, (digits(fraction)? * scale) as i32))
}

fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[u32; N]> {
    let mut parts = text.splitn(N, separator);
    let mut values = [0; N];
    for (value, width) in values.iter_mut().zip(widths) {
        *value = digits(parts.next().filter(|part| part.len() == width)?)? as u32;
    }
    Some(values)
}

fn digits(text: &str) -> Option<i64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
