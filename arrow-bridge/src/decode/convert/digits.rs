//! Bytes to hex digits, plain or grouped as a UUID's.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use zeroparser::internal::Span;
use zeroparser::{Error, ErrorKind};

use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::Conversion;
use crate::decode::store::Store;

pub(crate) const UUID_BYTES: usize = 16;
const UUID_LENGTH: usize = 36;

fn digits(bytes: &BinaryArray) -> Vec<u8> {
    let mut digits = vec![0; 2 * bytes.value_data().len()];
    hex::encode_to_slice(bytes.value_data(), &mut digits).expect("each byte has room for two digits");
    digits
}

fn nulls(bytes: &BinaryArray, empty_is_null: bool) -> Option<NullBuffer> {
    let is_set = || BooleanBuffer::collect_bool(bytes.len(), |row| bytes.value_length(row) > 0).into();
    if empty_is_null { Some(is_set()) } else { bytes.nulls().cloned() }
}

/// Binary to Utf8 that has two lower-case digits for each byte.
pub(crate) struct Hex {
    pub empty_is_null: bool,
}

impl Conversion for Hex {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        let Store::Bytes(bytes) = store else { return };
        let added: usize = chunk.cells.iter().map(|&span| Span(span).len()).sum();
        _ = block.budget.charge(added.saturating_mul(2), bytes.total().saturating_mul(2));
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        let bytes = array.as_binary::<i32>();
        let offsets = OffsetBuffer::new(bytes.offsets().iter().map(|offset| 2 * offset).collect());
        Arc::new(StringArray::new(offsets, digits(bytes).into(), nulls(bytes, self.empty_is_null)))
    }

    fn width(&self) -> Width {
        Width::fixed(5)
    }
}

/// Sixteen bytes to Utf8 such as `123e4567-e89b-12d3-a456-426614174000`.
pub(crate) struct Uuid {
    pub path: String,
    pub empty_is_null: bool,
}

impl Conversion for Uuid {
    fn check(&self, _: &Store, chunk: Chunk, block: &mut Block) {
        for (index, row) in chunk.rows().enumerate().filter(|&(index, _)| chunk.is_present(index)) {
            let span = Span(chunk.cells[index]);
            if span.len() != UUID_BYTES && !(self.empty_is_null && span.is_empty()) {
                let cause = format!("a UUID has {UUID_BYTES} bytes, and this value has {}", span.len());
                block.fault(row, Error::new(ErrorKind::Unrepresentable, cause).at(span.start()).within(&self.path));
            }
        }
    }

    /// Each value has sixteen bytes, or is absent and has none.
    fn convert(&self, array: ArrayRef) -> ArrayRef {
        let bytes = array.as_binary::<i32>();
        let (digits, mut text) = (digits(bytes), Vec::with_capacity(bytes.len() * UUID_LENGTH));
        for uuid in digits.as_chunks::<{ 2 * UUID_BYTES }>().0 {
            text.extend_from_slice(&uuid[..8]);
            for group in [8..12, 12..16, 16..20, 20..32] {
                text.push(b'-');
                text.extend_from_slice(&uuid[group]);
            }
        }
        let offsets = bytes.offsets().iter().map(|offset| offset / UUID_BYTES as i32 * UUID_LENGTH as i32);
        Arc::new(StringArray::new(OffsetBuffer::new(offsets.collect()), text.into(), nulls(bytes, self.empty_is_null)))
    }

    fn width(&self) -> Width {
        Width::text(UUID_LENGTH).and(Width::fixed(1))
    }
}
