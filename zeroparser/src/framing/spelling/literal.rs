//! Bytes as programs print them and source code has them.

use crate::Error;
use crate::framing::{framing_error, lines};

fn is_opening(byte: &u8) -> bool {
    matches!(byte, b'[' | b'{')
}

fn is_closing(byte: &u8) -> bool {
    matches!(byte, b']' | b'}')
}

/// Appends the bytes of `text`, if it is a literal and not bare hex. An error's offset is within the text.
pub(in crate::framing) fn decode(text: &[u8], out: &mut Vec<u8>) -> Option<Result<(), Error>> {
    let whole = text.strip_prefix(b"bytearray(").and_then(|rest| rest.strip_suffix(b")")).unwrap_or(text);
    let outcome = match whole {
        [b'b', quote @ (b'\'' | b'"'), inner @ .., last] if last == quote => escaped(inner, out),
        // With one backslash it is PostgreSQL's `\x` before hex digits.
        [quote @ (b'\'' | b'"'), inner @ .., last]
            if last == quote
                && inner
                    .iter()
                    .enumerate()
                    .any(|(at, &byte)| byte == b'\\' && (at > 0 || !inner.starts_with(b"\\x"))) =>
        {
            escaped(inner, out)
        }
        [b'<', .., b'>'] if whole.ends_with(b" more bytes>") || whole.ends_with(b" more byte>") => {
            Err(framing_error("Node.js has left out the end of the buffer: print it with toString('hex')"))
        }
        [b'<', inner @ .., b'>'] => lines::decode_hex(inner.strip_prefix(b"Buffer").unwrap_or(inner), 0, out),
        [.., b']' | b'}'] | [.., b']' | b'}', b',' | b';' | b')'] => {
            let end = whole.iter().rposition(is_closing)?;
            let start = whole[..end].iter().rposition(is_opening)?;
            // Before it may stand a type or a name, but not the start of some JSON.
            let is_code = |byte: &u8| byte.is_ascii_alphanumeric() || b" []()_!&=;.<>".contains(byte);
            whole[..start].iter().all(is_code).then(|| numbers(&whole[start + 1..end], out))?
        }
        [b'0'..=b'9' | b'-', ..] if whole[..whole.len().min(6)].contains(&b',') => numbers(whole, out),
        _ => return None,
    };
    Some(outcome.map_err(|error| error.at(0)))
}

/// Whether `text` starts like an array that goes on over several lines.
pub(in crate::framing) fn is_array(text: &[u8]) -> bool {
    let (mut lines, mut is_closed, mut bytes) = (lines::split(text), false, Vec::new());
    let is_open =
        |line: &[u8]| matches!(line, [.., b',' | b'{' | b'[']) && array_line(line, &mut is_closed, &mut bytes).is_ok();
    lines.next().is_some_and(is_open)
        && !is_closed
        && lines.next().is_some_and(|line| array_line(line, &mut is_closed, &mut bytes).is_ok())
        && !bytes.is_empty()
}

/// Appends the bytes on one line of an array.
pub(super) fn array_line(line: &[u8], is_closed: &mut bool, out: &mut Vec<u8>) -> Result<(), Error> {
    let start = line.iter().rposition(is_opening).map_or(0, |at| at + 1);
    if *is_closed {
        // `xxd -i` ends with the array's length.
        return if start == 0 {
            Ok(())
        } else {
            Err(framing_error("a second array starts, but a file can hold only one"))
        };
    }
    let end = line[start..].iter().position(is_closing).map(|at| start + at);
    *is_closed = end.is_some();
    numbers(&line[start..end.unwrap_or(line.len())], out)
}

/// Numbers between commas or blanks. Java's are signed.
fn numbers(text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    let text = String::from_utf8_lossy(text);
    let words =
        || text.split([',', ' ', '\t']).map(|word| word.trim_start_matches("(byte)")).filter(|word| !word.is_empty());
    // No one writes a decimal byte with a leading zero.
    let is_hex = words().all(|word| word.len() == 2 && word.bytes().all(|digit| digit.is_ascii_hexdigit()))
        && words().any(|word| word.starts_with('0') || word.contains(|c: char| c.is_ascii_alphabetic()));
    for word in words() {
        let byte = match word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")) {
            Some(digits) => u8::from_str_radix(digits, 16).ok(),
            None if is_hex => u8::from_str_radix(word, 16).ok(),
            None => word.parse().ok().or_else(|| word.parse().ok().map(i8::cast_unsigned)),
        };
        out.push(
            byte.ok_or_else(|| {
                framing_error(format!("{:?} is not a byte", word.chars().take(20).collect::<String>()))
            })?,
        );
    }
    Ok(())
}

/// The inside of a string with the escapes of Python, Go and C.
fn escaped(mut text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            out.push(byte);
            continue;
        }
        let octal_digits = text.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        let number = |digits: Option<&[u8]>, radix| u32::from_str_radix(str::from_utf8(digits?).ok()?, radix).ok();
        let byte = |number: Option<u32>| Some(vec![u8::try_from(number?).ok()?]);
        let character = |number: Option<u32>| Some(char::from_u32(number?)?.to_string().into_bytes());
        let (bytes, size) = match text.first() {
            Some(b'x') => (byte(number(text.get(1..3), 16)), 3),
            Some(b'u') => (character(number(text.get(1..5), 16)), 5),
            Some(b'U') => (character(number(text.get(1..9), 16)), 9),
            Some(b'0'..=b'7') => (byte(number(text.get(..octal_digits), 8)), octal_digits),
            letter => (
                b"abtnvfr\\'\""
                    .iter()
                    .position(|each| Some(each) == letter)
                    .map(|at| vec![b"\x07\x08\t\n\x0b\x0c\r\\'\""[at]]),
                1,
            ),
        };
        out.extend(bytes.ok_or_else(|| framing_error("the string has an escape that stands for no byte"))?);
        text = &text[size..];
    }
    Ok(())
}
