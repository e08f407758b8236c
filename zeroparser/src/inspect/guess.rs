//! Telling text, messages and plain bytes apart without a schema.

use super::NodeValue;
use crate::wire::{RawFields, Span, WireType, varint_len};

/// Schemas seldom number a field above this, and random bytes often do.
const LARGEST_LIKELY_NUMBER: u32 = 20_000;

/// What `body` most likely holds. A message in it may have `levels` levels, its own included.
pub(crate) fn guess(data: &[u8], body: Span, levels: usize) -> NodeValue<'_> {
    let bytes = &data[body.range()];
    let is_message = || levels.checked_sub(1).is_some_and(|levels| is_likely_message(data, body, levels));
    if !bytes.iter().any(is_control)
        && let Ok(text) = str::from_utf8(bytes)
    {
        // Many short words also parse as fields. But tab, line feed and carriage return are the tags
        // of field 1, and text seldom both starts with one and parses.
        let starts_with_tag = text.starts_with(['\t', '\n', '\r']);
        return if starts_with_tag && is_message() { NodeValue::Message } else { NodeValue::Text(text) };
    }
    if is_message() {
        return NodeValue::Message;
    }
    match str::from_utf8(bytes) {
        // Text with a few controls in it, such as a coloured log line. A short id can look so by chance.
        Ok(text) if bytes.iter().filter(|byte| is_control(byte)).count().max(3) * 5 <= bytes.len() => {
            NodeValue::Text(text)
        }
        _ => NodeValue::Bytes(bytes),
    }
}

fn is_control(byte: &u8) -> bool {
    byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n' | b'\r')
}

/// Whether the bytes parse as fields that an ordinary encoder would write.
fn is_likely_message(data: &[u8], body: Span, levels: usize) -> bool {
    // One number has one wire type. Only the low numbers are tracked, since chance favours them.
    let mut wire_types = [None; 32];
    RawFields::new(data, body, levels).all(|field| {
        let Ok(field) = field else { return false };
        let is_consistent = wire_types
            .get_mut(field.number() as usize)
            .is_none_or(|seen| *seen.get_or_insert(field.wire_type) == field.wire_type);
        let is_padded = field.wire_type == WireType::Varint && field.body.len() > varint_len(field.bits);
        is_consistent && !is_padded && field.number() <= LARGEST_LIKELY_NUMBER
    })
}
