//! Encoding tables that other tools could have made. Expected bytes follow protobuf's encoding guide.
//!
//! Round trips through the decoder are properties, under `fuzz/properties`.

mod bad_rows;
mod extensions;
mod layouts;
mod matching;
mod values;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use zeroparser::{MessageType, Schema};
use zeroparser_arrow::EncoderBuilder;
use zeroparser_corpus::SchemaFiles;
use zeroparser_corpus::wire::{hex, to_hex};

fn message(files: SchemaFiles) -> MessageType {
    Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap()
}

fn builder(files: SchemaFiles) -> EncoderBuilder {
    EncoderBuilder::new(&message(files))
}

fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn structs<const N: usize>(columns: [(&str, ArrayRef); N]) -> ArrayRef {
    array(StructArray::from(table(columns)))
}

fn item(elements: &ArrayRef) -> Arc<Field> {
    Arc::new(Field::new("element", elements.data_type().clone(), true))
}

fn lists<const N: usize>(lengths: [usize; N], elements: ArrayRef) -> ArrayRef {
    array(ListArray::new(item(&elements), OffsetBuffer::from_lengths(lengths), elements, None))
}

/// Checks each row against hex digits or, after `!`, against its column and the start of its cause.
#[track_caller]
fn check_with(builder: &EncoderBuilder, table: &RecordBatch, expected: &[&str]) {
    let (records, bad_rows) = builder.build(&table.schema()).unwrap().encode(table).unwrap();
    records.to_data().validate_full().unwrap();
    assert_eq!((records.len(), records.null_count()), (expected.len(), bad_rows.len()));
    for (row, (record, expected)) in records.iter().zip(expected).enumerate() {
        let found = record.map(to_hex).unwrap_or_else(|| {
            let bad = bad_rows.iter().find(|bad| bad.row() == row).unwrap();
            format!("!{}: {}", bad.column(), bad.error().cause())
        });
        let matches =
            if expected.starts_with('!') { found.starts_with(expected) } else { found == to_hex(&hex(expected)) };
        assert!(matches, "row {row}: expected {expected}, found {found}");
    }
}

#[track_caller]
fn check(files: SchemaFiles, column: &str, values: ArrayRef, expected: &[&str]) {
    check_with(&builder(files), &table([(column, values)]), expected);
}

#[track_caller]
fn refusal(builder: &EncoderBuilder, table: &RecordBatch) -> String {
    builder.build(&table.schema()).unwrap_err().to_string()
}
