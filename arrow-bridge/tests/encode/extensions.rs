//! Arrow extension types whose storage would be misread.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, FixedSizeBinaryArray, Int64Array, RecordBatch};
use arrow_schema::{Field, Schema};
use zeroparser_arrow::EncoderBuilder;
use zeroparser_corpus::wire::{hex, to_hex};

use crate::{array, check_with, refusal};

fn holding(kind: &str) -> EncoderBuilder {
    let source = format!("syntax = 'proto3'; message M {{ {kind} x = 1; }}");
    EncoderBuilder::new(
        &zeroparser::Schema::from_sources([("m.proto", source.as_str())]).unwrap().message("M").unwrap(),
    )
}

fn extended(name: &str, values: ArrayRef) -> RecordBatch {
    let field = Field::new("x", values.data_type().clone(), true).with_metadata([("ARROW:extension:name", name)]);
    RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![values]).unwrap()
}

#[test]
fn a_uuid_is_text_in_a_string_field() {
    let bytes = "00112233445566778899aabbccddeeff";
    let rows = extended("arrow.uuid", array(FixedSizeBinaryArray::try_from_iter([hex(bytes)].into_iter()).unwrap()));
    check_with(&holding("string"), &rows, &[&format!("0a24{}", to_hex(b"00112233-4455-6677-8899-aabbccddeeff"))]);
    check_with(&holding("bytes"), &rows, &[&format!("0a10{bytes}")]);
    assert!(refusal(&holding("M"), &rows).contains("UUID"));
}

#[test]
fn other_encodings_are_refused_by_name() {
    let documents = extended("parquet.bson", array(BinaryArray::from_iter_values([b"a"])));
    assert!(refusal(&holding("M"), &documents).contains("BSON"));
    check_with(&holding("bytes"), &documents, &["0a0161"]);
    let numbers = |name| extended(name, array(Int64Array::from(vec![5])));
    assert!(refusal(&holding("int64"), &numbers("pandas.period")).contains("periods"));
    check_with(&holding("int64"), &numbers("someone.elses"), &["0805"]);
}
