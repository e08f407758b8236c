//! Declared default values, from the text that a descriptor holds.

use super::Kind;

/// The default of a number or bool, as the wire holds it.
pub(super) fn bits(kind: Kind, text: &str) -> Option<u64> {
    let zigzag = |value: i64| ((value << 1) ^ (value >> 63)) as u64;
    Some(match kind {
        Kind::Double => text.parse::<f64>().ok()?.to_bits(),
        Kind::Float => text.parse::<f32>().ok()?.to_bits().into(),
        Kind::Int32 => i64::from(text.parse::<i32>().ok()?) as u64,
        Kind::Sfixed32 => (text.parse::<i32>().ok()? as u32).into(),
        Kind::Int64 | Kind::Sfixed64 => text.parse::<i64>().ok()? as u64,
        Kind::Uint32 | Kind::Fixed32 => text.parse::<u32>().ok()?.into(),
        Kind::Uint64 | Kind::Fixed64 => text.parse().ok()?,
        Kind::Sint32 => zigzag(text.parse::<i32>().ok()?.into()),
        Kind::Sint64 => zigzag(text.parse().ok()?),
        Kind::Bool => text.parse::<bool>().ok()?.into(),
        _ => return None,
    })
}

/// Appends the bytes of text with C's escapes, as in the default of a bytes field and in text format.
pub(crate) fn unescape(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    while let Some(at) = text.iter().position(|&byte| byte == b'\\') {
        out.extend_from_slice(&text[..at]);
        let byte;
        (byte, text) = match &text[at + 1..] {
            [b'x' | b'X', rest @ ..] => leading_number(rest, 16, 2)?,
            digits @ [b'0'..=b'7', ..] => leading_number(digits, 8, 3)?,
            [mark @ (b'u' | b'U'), rest @ ..] => {
                let (digits, rest) = rest.split_at_checked(if *mark == b'u' { 4 } else { 8 })?;
                let code =
                    digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))?;
                out.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
                text = rest;
                continue;
            }
            rest => {
                let (letter, rest) = rest.split_first()?;
                let index = br#"abfnrtv\'"?"#.iter().position(|known| known == letter)?;
                (b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[index], rest)
            }
        };
        out.push(byte);
    }
    out.extend_from_slice(text);
    Some(())
}

fn leading_number(text: &[u8], radix: u32, max_digits: usize) -> Option<(u8, &[u8])> {
    let count = text.iter().take(max_digits).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let (digits, rest) = text.split_at(count);
    Some((u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?, rest))
}
