//! What surrounds a value whose length is not known until it has been written.

use super::{WireType, write_varint};

pub(crate) fn write_tag(out: &mut Vec<u8>, wire_type: WireType, number: u32) {
    write_varint(out, wire_type.tag(number).into());
}

/// Appends a varint or a fixed-width number without its tag.
pub(crate) fn write_number(out: &mut Vec<u8>, wire_type: WireType, bits: u64) {
    match wire_type {
        WireType::Fixed32 => out.extend_from_slice(&(bits as u32).to_le_bytes()),
        WireType::Fixed64 => out.extend_from_slice(&bits.to_le_bytes()),
        _ => write_varint(out, bits),
    }
}

pub(crate) fn write_bytes(out: &mut Vec<u8>, number: u32, bytes: &[u8]) {
    write_tag(out, WireType::Length, number);
    write_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// A field that has been started. Its body is whatever is appended before [`close`](Self::close).
#[must_use]
pub(crate) struct Envelope {
    /// Where the body starts.
    pub body: usize,
    has_length: bool,
    /// The number of the group to end.
    group: Option<u32>,
}

impl Envelope {
    /// Keeps one byte for the length. Closing moves the body if that is too few.
    pub fn length(out: &mut Vec<u8>, number: u32) -> Self {
        write_tag(out, WireType::Length, number);
        out.push(0);
        Self { body: out.len(), has_length: true, group: None }
    }

    pub fn group(out: &mut Vec<u8>, number: u32) -> Self {
        write_tag(out, WireType::StartGroup, number);
        Self { body: out.len(), has_length: false, group: Some(number) }
    }

    /// A MessageSet's item: group 1, with the extension's number in field 2 and its message in field 3.
    pub fn message_set_item(out: &mut Vec<u8>, number: u32) -> Self {
        write_tag(out, WireType::StartGroup, 1);
        write_tag(out, WireType::Varint, 2);
        write_varint(out, number.into());
        Self { group: Some(1), ..Self::length(out, 3) }
    }

    /// Ends the field, and returns the length of its body.
    pub fn close(self, out: &mut Vec<u8>) -> usize {
        let length = out.len() - self.body;
        if self.has_length && length < 0x80 {
            out[self.body - 1] = length as u8;
        } else if self.has_length {
            let mut prefix = Vec::new();
            write_varint(&mut prefix, length as u64);
            out.splice(self.body - 1..self.body, prefix);
        }
        if let Some(number) = self.group {
            write_tag(out, WireType::EndGroup, number);
        }
        length
    }
}
