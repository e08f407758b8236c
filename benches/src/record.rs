//! Writes and rearranges wire bytes with prost's primitives, so that no input comes from the code being timed.

use anyhow::Result;
use fastrand::Rng;
use prost::encoding::{self, DecodeContext, WireType, encode_key, encode_varint};
use zeroparser::MessageType;

/// A message being written, field by field.
#[derive(Default)]
pub(crate) struct Record(pub(crate) Vec<u8>);

impl Record {
    /// Writes an integer with presence, zero included.
    pub(crate) fn varint(&mut self, number: u32, value: u64) {
        encoding::uint64::encode(number, &value, &mut self.0);
    }

    /// Writes an integer without presence, which a proto3 runtime leaves out when it is zero.
    pub(crate) fn implicit(&mut self, number: u32, value: u64) {
        if value != 0 {
            self.varint(number, value);
        }
    }

    pub(crate) fn fixed32(&mut self, number: u32, value: u32) {
        encoding::fixed32::encode(number, &value, &mut self.0);
    }

    pub(crate) fn fixed64(&mut self, number: u32, value: u64) {
        encoding::fixed64::encode(number, &value, &mut self.0);
    }

    pub(crate) fn bytes(&mut self, number: u32, value: impl AsRef<[u8]>) {
        encode_key(number, WireType::LengthDelimited, &mut self.0);
        encode_varint(value.as_ref().len() as u64, &mut self.0);
        self.0.extend_from_slice(value.as_ref());
    }

    pub(crate) fn packed(&mut self, number: u32, values: impl Iterator<Item = u64>) {
        encoding::uint64::encode_packed(number, &values.collect::<Vec<_>>(), &mut self.0);
    }

    pub(crate) fn message(&mut self, number: u32, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        self.bytes(number, inner.0);
    }
}

/// The same fields in a random order, at every level.
pub(crate) fn shuffle(message: &MessageType, mut wire: &[u8], rng: &mut Rng) -> Result<Vec<u8>> {
    let mut fields = Vec::new();
    while !wire.is_empty() {
        let start = wire;
        let (number, wire_type) = encoding::decode_key(&mut wire)?;
        let mut value = wire;
        encoding::skip_field(wire_type, number, &mut wire, DecodeContext::default())?;
        let mut field = Record::default();
        match message.field_by_number(number).and_then(|field| field.message_type()) {
            Some(inner) if wire_type == WireType::LengthDelimited => {
                let length = encoding::decode_varint(&mut value)? as usize;
                field.bytes(number, shuffle(&inner, &value[..length], rng)?);
            }
            _ => field.0.extend_from_slice(&start[..start.len() - wire.len()]),
        }
        fields.push(field.0);
    }
    rng.shuffle(&mut fields);
    Ok(fields.concat())
}
