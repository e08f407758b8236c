//! OTLP's JSON, which is ProtoJSON but for its ids: they are hex, and not base64.

use crate::schema::tables::FieldDef;

/// The size in bytes of the id that a bytes field holds, if it is one of OTLP's.
pub(super) fn id_size(field: &FieldDef) -> Option<usize> {
    let size = match &*field.name {
        "trace_id" | "profile_id" => 16,
        "span_id" | "parent_span_id" => 8,
        _ => return None,
    };
    field.full_name.contains("opentelemetry.proto.").then_some(size)
}

/// Whether the text of an id is hex. Hex digits are base64 too, and are taken so only if that gives a whole id.
pub(super) fn is_hex(text: &str, size: usize) -> bool {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digits && text.len() * 3 / 4 != size
}

/// Appends the bytes of hex digits, if they are a whole id.
pub(super) fn read_id(digits: &str, size: usize, out: &mut Vec<u8>) -> Option<()> {
    let id = u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2 * size)?;
    out.extend_from_slice(&id.to_be_bytes()[16 - size..]);
    Some(())
}
