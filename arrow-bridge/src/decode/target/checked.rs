//! Conversions of single values that are judged one by one, so that a bad value rejects its row alone.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use zeroparser::{Error, ErrorKind};

use super::fitter::Wanted;
use super::shape::width_of;
use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::Conversion;
use crate::decode::store::Store;

/// A conversion from a store of numbers or of strings.
pub(super) trait Rule: Send {
    /// Whether [`holds`](Self::holds) can be false.
    fn can_fail(&self) -> bool {
        true
    }

    /// Whether a value converts. It is `bits` or `bytes`, as the store has it.
    fn holds(&self, bits: u64, bytes: &[u8]) -> bool;

    /// A value that doesn't convert, for its error.
    fn show(&self, bits: u64, bytes: &[u8]) -> String;

    /// Every value holds, or is zero or empty.
    fn apply(&self, array: ArrayRef) -> ArrayRef;
}

pub(super) struct Checked<R> {
    rule: R,
    column: String,
    data_type: DataType,
    path: String,
    pub empty_is_null: bool,
}

impl<R: Rule> Checked<R> {
    pub fn new(rule: R, wanted: &Wanted) -> Self {
        let (column, path) = (wanted.column.clone(), wanted.place.path.clone());
        Self { rule, column, data_type: wanted.field.data_type().clone(), path, empty_is_null: false }
    }

    /// Says why a value doesn't convert.
    pub fn judge(&self, bits: u64, bytes: &[u8]) -> Result<(), String> {
        match self.rule.holds(bits, bytes) {
            true => Ok(()),
            false => Err(does_not_fit(&self.rule.show(bits, bytes), &self.column, &self.data_type)),
        }
    }
}

#[cold]
pub(super) fn does_not_fit(value: &str, column: &str, data_type: &DataType) -> String {
    format!("{value} doesn't fit column {column:?}, which is {data_type}")
}

impl<R: Rule> Conversion for Checked<R> {
    fn check(&self, store: &Store, chunk: Chunk, block: &mut Block) {
        if !self.rule.can_fail() {
            return;
        }
        for (index, row) in chunk.rows().enumerate() {
            let (bits, bytes) = (store.bits(row), store.bytes(row));
            if chunk.is_present(index)
                && !(self.empty_is_null && bytes.is_empty())
                && let Err(cause) = self.judge(bits, bytes)
            {
                // A number's place is not kept, so the table finds it.
                block.fault(row, Error::new(ErrorKind::Unrepresentable, cause).within(&self.path));
            }
        }
    }

    fn convert(&self, array: ArrayRef) -> ArrayRef {
        if !self.empty_is_null {
            return self.rule.apply(array);
        }
        let strings = as_bytes(&array);
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(array.len(), |row| strings.value_length(row) > 0));
        let converted = self.rule.apply(array).into_data().into_builder().nulls(Some(nulls));
        make_array(converted.build().expect("more nulls keep an array valid"))
    }

    fn width(&self) -> Width {
        width_of(&self.data_type)
    }
}

/// Arrow's own cast, between types for which it can't fail.
pub(super) struct Cast(pub DataType);

/// Casts values that are known to fit. A zone only labels a timestamp, whose value stays as it is.
pub(super) fn cast(array: &dyn Array, to: &DataType) -> ArrayRef {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    if let (DataType::Timestamp(_, zone), DataType::Timestamp(unit, _)) = (array.data_type(), to) {
        let scaled = cast_with_options(array, &DataType::Timestamp(*unit, zone.clone()), &strict);
        return relabel(&scaled.expect("nanoseconds fit any unit"), to);
    }
    cast_with_options(array, to, &strict).expect("the values were checked")
}

/// A store's Utf8 or Binary array.
pub(super) fn as_bytes(array: &dyn Array) -> BinaryArray {
    array.as_string_opt::<i32>().map_or_else(|| array.as_binary().clone(), |text| text.clone().into())
}

/// The same buffers under a type of the same layout.
pub(super) fn relabel(array: &dyn Array, to: &DataType) -> ArrayRef {
    make_array(array.to_data().into_builder().data_type(to.clone()).build().expect("the types have one layout"))
}

impl Conversion for Cast {
    fn convert(&self, array: ArrayRef) -> ArrayRef {
        if *array.data_type() == self.0 { array } else { cast(&array, &self.0) }
    }

    fn width(&self) -> Width {
        width_of(&self.0)
    }
}

impl Rule for Cast {
    fn can_fail(&self) -> bool {
        false
    }

    fn holds(&self, _: u64, _: &[u8]) -> bool {
        true
    }

    fn show(&self, _: u64, _: &[u8]) -> String {
        String::new()
    }

    fn apply(&self, array: ArrayRef) -> ArrayRef {
        self.convert(array)
    }
}
