//! Records written as lines of hex or base64.

use base64::engine::general_purpose::STANDARD_NO_PAD;
use base64::{DecodeError, Engine};

use super::spelling::literal;
use super::{Framing, framing_error};
use crate::Error;

/// A line without the blanks around it, and without the byte-order mark of a file's first line.
pub(super) fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii()
}

/// The lines of `text` that aren't blank, trimmed.
pub(super) fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| matches!(byte, b'\n' | b'\r')).map(trim).filter(|line| !line.is_empty())
}

/// Whether `byte` is a digit of either alphabet.
pub(super) fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
}

/// Appends the bytes that `line` spells. An error's offset is within the line.
pub(super) fn decode(framing: Framing, line: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    let text = trim(line);
    let start = line.trim_ascii_end().len().saturating_sub(text.len());
    if framing == Framing::Hex
        && let Some(outcome) = literal::decode(text, out)
    {
        return outcome;
    }
    let (text, start) = match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => (inner, start + 1),
        _ => (text, start),
    };
    if framing == Framing::Hex { decode_hex(text, start, out) } else { decode_base64(text, start, out) }
}

#[cold]
fn bad_character(byte: u8, spelling: &str, at: usize) -> Error {
    framing_error(format!("'{}' is not {spelling}", byte.escape_ascii())).at(at)
}

/// Each byte's value as a hex digit, or 0xff.
const DIGITS: [u8; 256] = {
    let (mut digits, mut byte) = ([0xff; 256], 0);
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            digits[byte] = digit as u8;
        }
        byte += 1;
    }
    digits
};

/// The two digits of a byte must be adjacent: `8 96 1` could be read in two ways.
pub(super) fn decode_hex(text: &[u8], start: usize, out: &mut Vec<u8>) -> Result<(), Error> {
    let digit = |byte: u8| DIGITS[usize::from(byte)];
    out.reserve(text.len() / 2);
    let mut rest = text;
    loop {
        let at = start + text.len() - rest.len();
        rest = match *rest {
            [high, low, ref rest @ ..] if digit(high) | digit(low) < 16 => {
                out.push(digit(high) << 4 | digit(low));
                rest
            }
            [] => return Ok(()),
            [b' ' | b'\t' | b':' | b'-', ref rest @ ..] | [b'0' | b'\\', b'x' | b'X', ref rest @ ..] => rest,
            [high] | [high, b' ' | b'\t' | b':', ..] if digit(high) < 16 => {
                return Err(framing_error("a byte needs two hex digits").at(at));
            }
            [high, low, ..] if digit(high) < 16 => return Err(bad_character(low, "a hex digit", at + 1)),
            [byte, ..] => return Err(bad_character(byte, "a hex digit", at)),
        };
    }
}

fn decode_base64(text: &[u8], start: usize, out: &mut Vec<u8>) -> Result<(), Error> {
    fn unpadded(text: &[u8]) -> &[u8] {
        text.strip_suffix(b"==").or_else(|| text.strip_suffix(b"=")).unwrap_or(text)
    }
    let before = out.len();
    if STANDARD_NO_PAD.decode_vec(unpadded(text), out).is_ok() {
        return Ok(());
    }
    out.truncate(before);
    let kept = || text.iter().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    let standard = kept().map(|(_, &byte)| match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    });
    STANDARD_NO_PAD.decode_vec(unpadded(&standard.collect::<Vec<_>>()), out).map_err(|error| {
        out.truncate(before);
        match error {
            DecodeError::InvalidByte(position, byte) => {
                bad_character(byte, "base64", start + kept().nth(position).map_or(0, |(at, _)| at))
            }
            _ => framing_error("the base64 ends inside a byte").at(start + text.len()),
        }
    })
}
