//! Strings, bytes and field mask paths in JSON.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::schema::camel_case;

/// Whether a terminal would act on it: controls, line and paragraph separators, and overrides of the text's direction.
pub(crate) fn drives_terminal(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Appends `text` in quotes. Beyond what JSON demands, it escapes what a terminal would act on.
pub(super) fn write_string(out: &mut Vec<u8>, mut text: &str) {
    let may_need_escape = |byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0x7f | 0xc2 | 0xe2);
    out.push(b'"');
    while let Some(at) = text.bytes().position(may_need_escape) {
        out.extend_from_slice(&text.as_bytes()[..at]);
        let mut rest = text[at..].chars();
        match rest.next().unwrap_or_default() {
            mark @ ('"' | '\\') => out.extend_from_slice(&[b'\\', mark as u8]),
            '\n' => out.extend_from_slice(b"\\n"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\t' => out.extend_from_slice(b"\\t"),
            control if drives_terminal(control) => {
                out.extend_from_slice(b"\\u");
                out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[(control as usize >> shift) & 15]));
            }
            other => out.extend_from_slice(other.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        text = rest.as_str();
    }
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

const BASE64: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_padding_mode(DecodePaddingMode::Indifferent)
    .with_decode_allow_trailing_bits(true);
const STANDARD_BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, BASE64);
const URL_SAFE_BASE64: GeneralPurpose = GeneralPurpose::new(&URL_SAFE, BASE64);

/// Python's notation for bytes, which takes double quotes only if that spares it an escape.
pub(super) fn bytes_literal(bytes: &[u8]) -> String {
    let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { '"' } else { '\'' };
    let mut literal = format!("b{quote}");
    for &byte in bytes {
        match char::from(byte) {
            other @ ('"' | '\'') if other != quote => literal.push(other),
            _ => literal.extend(byte.escape_ascii().map(char::from)),
        }
    }
    literal.push(quote);
    literal
}

pub(super) fn write_base64(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    STANDARD_BASE64.encode_slice(bytes, &mut out[start..]).expect("room was made for the padded text");
    out.push(b'"');
}

/// Appends the bytes of base64 in either alphabet, padded or not.
pub(super) fn read_base64(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let engine = if text.contains(['-', '_']) { &URL_SAFE_BASE64 } else { &STANDARD_BASE64 };
    engine.decode_vec(text, out).ok()
}

/// A field mask's path in camel case, unless that would read back as something else.
pub(super) fn mask_path_to_json(path: &str) -> Option<String> {
    let camel = camel_case(path);
    (!path.contains(',') && mask_path_from_json(&camel)? == path).then_some(camel)
}

pub(super) fn mask_path_from_json(camel: &str) -> Option<String> {
    let mut path = String::with_capacity(camel.len());
    for letter in camel.chars() {
        match letter {
            '_' => return None,
            'A'..='Z' => path.extend(['_', letter.to_ascii_lowercase()]),
            _ => path.push(letter),
        }
    }
    Some(path)
}

/// The start of a user's text, quoted and escaped for an error message.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 100;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
