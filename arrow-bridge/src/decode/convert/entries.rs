//! The entries of a map whose message has more fields than the key and the value.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StructArray};
use arrow_schema::Fields;
use zeroparser::{Error, ErrorKind};

use crate::decode::block::{Block, Chunk};
use crate::decode::column::Conversion;
use crate::decode::store::Store;

/// Makes a row bad if it sets this field, which the map would lose.
pub(crate) struct Surplus {
    pub path: String,
}

impl Conversion for Surplus {
    fn check(&self, _: &Store, chunk: Chunk, block: &mut Block) {
        for (row, _) in chunk.rows().zip(chunk.cells).filter(|&(_, &cell)| cell != 0) {
            let cause = "the field is set, and a map holds only a key and a value (`with_cast`)";
            block.fault(row, Error::new(ErrorKind::Unrepresentable, cause).within(&self.path));
        }
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        array
    }
}

/// A struct to its first two columns, which have these fields.
pub(crate) struct KeyAndValue(pub Fields);

impl Conversion for KeyAndValue {
    fn convert(&self, array: ArrayRef) -> ArrayRef {
        Arc::new(StructArray::new(self.0.clone(), array.as_struct().columns()[..2].to_vec(), None))
    }
}
