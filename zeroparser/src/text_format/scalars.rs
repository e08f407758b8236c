//! Numbers and strings as text format spells them.

use super::tokens::Signed;
use crate::Kind;
use crate::json::{drives_terminal, integer_bits, write_float};

impl Signed<'_> {
    /// The value of a decimal, octal or hex integer.
    pub fn integer(self) -> Option<i128> {
        let (digits, radix) = match self.word.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&self.word[2..], 16),
            [b'0', ..] => (self.word, 8),
            _ => (self.word, 10),
        };
        let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// A number that is too large is infinity. Octal and hex are for integers only.
    fn real(self) -> Option<f64> {
        let digits = match self.word.as_bytes() {
            [b'0', b'0'..=b'9', ..] => return None,
            [b'0'..=b'9' | b'.', ..] => self.word.strip_suffix(['f', 'F']).unwrap_or(self.word),
            // Rust knows the same three words, in any case: inf, infinity and nan.
            _ => self.word,
        };
        digits.parse::<f64>().ok().map(|magnitude| if self.is_negative { -magnitude } else { magnitude })
    }

    /// A number or bool as the wire holds it.
    pub fn bits(self, kind: Kind) -> Option<u64> {
        match kind {
            Kind::Double => self.real().map(f64::to_bits),
            // Google's parsers round twice, as this does.
            Kind::Float => self.real().map(|real| (real as f32).to_bits().into()),
            Kind::Bool | Kind::Uint32 | Kind::Uint64 | Kind::Fixed32 | Kind::Fixed64 if self.is_negative => None,
            Kind::Bool => match self.word {
                "true" | "True" | "t" => Some(1),
                "false" | "False" | "f" => Some(0),
                _ => self.integer().filter(|&value| value <= 1).map(|value| value as u64),
            },
            _ => integer_bits(kind, self.integer()?),
        }
    }
}

pub(super) fn write_double(out: &mut Vec<u8>, value: f64) {
    if value.is_finite() {
        return write_float(out, value);
    }
    out.extend(value.is_sign_negative().then_some(b'-').filter(|_| !value.is_nan()));
    out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
}

/// Writes the fewest digits, unless a parser that reads them as a double would come to another float.
pub(super) fn write_single(out: &mut Vec<u8>, value: f32) {
    let start = out.len();
    write_float(out, value);
    let read = str::from_utf8(&out[start..]).ok().and_then(|digits| digits.parse::<f64>().ok());
    if read.is_none_or(|read| read as f32 != value) {
        out.truncate(start);
        write_double(out, value.into());
    }
}

/// Appends bytes in quotes. If they are text, their UTF-8 stays readable, but for what a terminal would act on.
pub(super) fn write_quoted(out: &mut Vec<u8>, bytes: &[u8], is_text: bool) {
    out.push(b'"');
    for chunk in bytes.utf8_chunks() {
        for (at, letter) in chunk.valid().char_indices() {
            let bytes = &chunk.valid().as_bytes()[at..at + letter.len_utf8()];
            match letter {
                '"' | '\'' | '\\' => out.extend_from_slice(&[b'\\', bytes[0]]),
                ' '..='~' => out.push(bytes[0]),
                '\n' => out.extend_from_slice(b"\\n"),
                '\r' => out.extend_from_slice(b"\\r"),
                '\t' => out.extend_from_slice(b"\\t"),
                _ if is_text && !drives_terminal(letter) => out.extend_from_slice(bytes),
                _ => write_octal(out, bytes),
            }
        }
        write_octal(out, chunk.invalid());
    }
    out.push(b'"');
}

fn write_octal(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend(bytes.iter().flat_map(|byte| [b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]));
}
