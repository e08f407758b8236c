//! The ways in which Arrow can lay out the same values.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::DataType;
use zeroparser::ErrorKind;
use zeroparser_corpus::OPEN;
use zeroparser_corpus::wire::{bytes_field, number_field, to_hex, varint};

use crate::{array, builder, check, check_with, item, lists, structs, table};

#[test]
fn strings_of_any_layout_and_length() {
    use DataType::*;
    let texts: Vec<_> = [1, 12, 13, 31, 32, 33, 127, 128, 16_383, 16_384, 2].map(|length| "x".repeat(length)).into();
    let expected: Vec<_> = texts.iter().map(|text| to_hex(&bytes_field(2, text))).collect();
    let expected: Vec<_> = expected.iter().map(String::as_str).collect();
    let dictionary = Dictionary(Box::new(UInt8), Box::new(LargeUtf8));
    for data_type in [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, dictionary] {
        let column = cast(&StringArray::from(texts.clone()), &data_type).unwrap();
        check(OPEN, "text", column.clone(), &expected);
        check(OPEN, "text", column.slice(3, 6), &expected[3..9]);
    }
    let fixed = FixedSizeBinaryArray::try_from_iter([b"ab", b"cd"].into_iter()).unwrap();
    check(OPEN, "blob", array(fixed.slice(1, 1)), &["d201 02 6364"]);
}

#[test]
fn lists_of_any_layout() {
    for (column, elements, expected) in [
        ("i32s", array(Int32Array::from(vec![1, 2, 3, 4])), ["2202 0102", "2202 0304"]),
        ("f32s", array(UInt32Array::from(vec![1, 2, 3, 4])), ["e20108 01000000 02000000", "e20108 03000000 04000000"]),
        ("texts", array(StringArray::from(vec!["a", "b", "c", "d"])), ["82020161 82020162", "82020163 82020164"]),
    ] {
        let field = || item(&elements);
        let layouts = [
            lists([2, 2], elements.clone()),
            array(LargeListArray::new(field(), OffsetBuffer::from_lengths([2, 2]), elements.clone(), None)),
            array(FixedSizeListArray::new(field(), 2, elements.clone(), None)),
            array(LargeListViewArray::new(field(), vec![0, 2].into(), vec![2, 2].into(), elements.clone(), None)),
        ];
        for lists in layouts {
            check(OPEN, column, lists.clone(), &expected);
            check(OPEN, column, lists.slice(1, 1), &expected[1..]);
        }
        let shared = ListViewArray::new(field(), vec![2, 0, 2].into(), vec![2; 3].into(), elements.clone(), None);
        check(OPEN, column, array(shared), &[expected[1], expected[0], expected[1]]);
    }
}

#[test]
fn maps_are_maps_or_lists_of_entries() {
    let expected = ["3205 0a0161 1001 3204 0a00 1000", ""];
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    maps.keys().extend([Some("a"), Some("")]);
    maps.values().append_slice(&[1, 0]);
    maps.append(true).unwrap();
    maps.append(false).unwrap();
    check(OPEN, "counts", array(maps.finish()), &expected);
    let entries =
        structs([("value", array(Int64Array::from(vec![1, 0]))), ("key", array(StringArray::from(vec!["a", ""])))]);
    check(OPEN, "counts", lists([2, 0], entries), &expected);
}

#[test]
fn dictionaries_and_runs_hold_anything() {
    let parts = structs([("a", array(Int32Array::from(vec![1, 2])))]);
    let dictionary = DictionaryArray::new(Int8Array::from(vec![Some(1), None, Some(0)]), parts);
    check(OPEN, "part", array(dictionary), &["1a02 0802", "", "1a02 0801"]);
    let names = array(StringArray::from(vec![Some("RED"), None, Some("unused")]));
    check(OPEN, "color", array(DictionaryArray::new(UInt16Array::from(vec![1, 0]), names)), &["", "5001"]);
    let values = Int32Array::from(vec![Some(7), None, Some(0)]);
    let runs = RunArray::<Int32Type>::try_new(&Int32Array::from(vec![2, 3, 5]), &values).unwrap();
    check(OPEN, "maybe", array(runs.slice(1, 3)), &["5807", "", "5800"]);
}

#[test]
fn a_column_of_the_null_type_suits_any_field() {
    for column in ["i32", "text", "part", "parts", "counts", "at", "choice", "_unknown"] {
        check(OPEN, column, array(NullArray::new(1)), &[""]);
    }
    check(OPEN, "i32s", lists([0, 1], array(NullArray::new(1))), &["", "!i32s: a list holds a null"]);
}

#[test]
fn what_lies_under_a_null_is_not_read() {
    let nulls = || Some(NullBuffer::from(vec![false, true]));
    let numbers = array(Int64Array::from(vec![i64::MAX, 1]));
    let (fields, columns, _) = structs([("a", numbers.clone())]).as_struct().clone().into_parts();
    check(OPEN, "part", array(StructArray::new(fields, columns, nulls())), &["", "1a02 0801"]);
    let lists = ListArray::new(item(&numbers), OffsetBuffer::from_lengths([1, 1]), numbers.clone(), nulls());
    check(OPEN, "i32s", array(lists), &["", "2201 01"]);

    let rows = table([("i32", numbers)]);
    let column = StructArray::new(rows.schema().fields().clone(), rows.columns().into(), nulls());
    let (records, bad_rows) = builder(OPEN).build(&rows.schema()).unwrap().encode_column(&column).unwrap();
    assert_eq!(records.iter().collect::<Vec<_>>(), [None, Some(&[8, 1][..])]);
    assert!(bad_rows.is_empty());
}

#[test]
fn rows_and_elements_keep_their_places_across_blocks() {
    let mut random = fastrand::Rng::with_seed(1);
    let number = |random: &mut fastrand::Rng| (random.u16(..3000) > 0).then(|| random.i32(1..) >> random.u8(..31) | 1);
    let length = |row| if row % 400 == 7 { 4500 } else { row % 5 };
    let rows: Vec<Vec<_>> = (0..1500).map(|row| (0..length(row)).map(|_| number(&mut random)).collect()).collect();
    let numbers = ListArray::from_iter_primitive::<Int32Type, _, _>(rows.iter().cloned().map(Some));
    let (fields, columns, _) = structs([("a", numbers.values().clone())]).as_struct().clone().into_parts();
    let parts = array(StructArray::new(fields, columns, numbers.values().nulls().cloned()));
    let parts = array(ListArray::new(item(&parts), numbers.offsets().clone(), parts, None));

    for (column, values) in [("i32s", array(numbers)), ("parts", parts)] {
        let expected = rows.iter().map(|row| match row.iter().copied().collect::<Option<Vec<_>>>() {
            None => format!("!{column}: a list holds a null"),
            Some(row) if row.is_empty() => String::new(),
            Some(row) if column == "i32s" => {
                to_hex(&bytes_field(4, row.iter().flat_map(|&n| varint(n as u64)).collect::<Vec<_>>()))
            }
            Some(row) => row.iter().map(|&n| to_hex(&bytes_field(5, number_field(1, n as u64)))).collect(),
        });
        let expected: Vec<_> = expected.collect();
        assert!(expected.iter().any(|row| row.starts_with('!')));
        check(OPEN, column, values, &expected.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn a_small_table_that_stands_for_terabytes_is_refused() {
    let text = array(StringArray::from(vec!["x".repeat(1 << 20)]));
    let texts = array(DictionaryArray::new(Int8Array::from(vec![0; 1 << 20]), text));
    let rows = table([("texts", lists([1 << 20], texts))]);
    let error = builder(OPEN).build(&rows.schema()).unwrap().encode(&rows).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.cause().contains("`with_max_batch_memory`"));
    let rows = table([("parts", lists([i32::MAX as usize], array(NullArray::new(i32::MAX as usize))))]);
    assert_eq!(builder(OPEN).build(&rows.schema()).unwrap().encode(&rows).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_table_may_have_no_rows_or_no_columns() {
    check(OPEN, "text", array(StringArray::new_null(0)), &[]);
    let options = RecordBatchOptions::new().with_row_count(Some(2));
    let rows = RecordBatch::try_new_with_options(Arc::new(arrow_schema::Schema::empty()), vec![], &options).unwrap();
    check_with(&builder(OPEN), &rows, &["", ""]);
}
