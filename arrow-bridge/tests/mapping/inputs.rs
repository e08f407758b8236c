//! The ways in: an Arrow column, a reader, and frames that view columns point into.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, Int32Array, RecordBatchReader};
use arrow_schema::{ArrowError, DataType};
use serde_json::{Value, json};
use zeroparser::{CaptureOptions, CaptureReader, Frames, Framing, Reject};
use zeroparser_arrow::Strings;
use zeroparser_corpus::wire::{bytes_field, hex};
use zeroparser_corpus::{DAMAGED_ORDERS, OPEN, ORDERS, SHOP};

use crate::builder;
use crate::table::{Table, rows, values};

fn payloads(records: &[Option<&str>]) -> BinaryArray {
    records.iter().map(|record| record.map(hex)).collect()
}

#[test]
fn a_column_gives_one_struct_for_each_payload() {
    let column =
        payloads(&[Some("0809"), Some("0801 2001"), None, Some("0802 2002 0f"), Some(""), Some("2003")]).slice(1, 5);
    let mut decoder = builder(OPEN).with_select(["i32", "i32s"]).build().unwrap();
    for layout in [DataType::Binary, DataType::LargeBinary, DataType::BinaryView] {
        let (decoded, rejects) = decoder.decode_column(&arrow_cast::cast(&column, &layout).unwrap()).unwrap();
        let expected = json!([{"i32": 1, "i32s": [1]}, null, null, {"i32": 0, "i32s": []}, {"i32": 0, "i32s": [3]}]);
        assert_eq!(Value::from(values(&decoded)), expected);
        assert_eq!(rejects.iter().map(|reject| (reject.record(), reject.at())).collect::<Vec<_>>(), [(2, 4)]);
    }
}

#[test]
fn a_column_is_not_cut_at_the_batch_size_and_may_be_empty() {
    let mut decoder = builder(OPEN).with_batch_rows(2).build().unwrap();
    for length in [0, 700] {
        let (decoded, _) = decoder.decode_column(&payloads(&vec![Some("0801"); length])).unwrap();
        assert_eq!((decoded.len(), decoded.null_count()), (length, 0));
    }
}

#[test]
fn a_column_refuses_rows_and_other_types() {
    assert!(builder(SHOP).with_rows("items").build().unwrap().decode_column(&payloads(&[])).is_err());
    let error = builder(SHOP).build().unwrap().decode_column(&Int32Array::from(vec![1])).unwrap_err();
    assert!(error.to_string().contains("Int32"));
}

fn varint_capture(bytes: &[u8]) -> CaptureReader<&[u8]> {
    CaptureOptions::new().with_framing(Framing::Varint).with_chunk_bytes(500).open(bytes).unwrap()
}

#[test]
fn a_reader_gives_full_batches_in_order() {
    let reader = builder(SHOP).with_batch_rows(64).build().unwrap().read(varint_capture(ORDERS.bytes));
    assert_eq!(reader.schema().field(0).name(), "id");
    let batches: Vec<_> = reader.map(Result::unwrap).collect();
    assert_eq!(batches.iter().map(|batch| batch.num_rows()).collect::<Vec<_>>(), [64, 64, 64, 8]);
    for (row, json) in batches.iter().flat_map(rows).zip(ORDERS.json()) {
        for (column, member) in [("id", "id"), ("status", "status"), ("customer", "customer"), ("labels", "labels")] {
            assert_eq!(row[column], json[member]);
        }
    }
}

#[test]
fn a_reader_goes_on_after_a_bad_record() {
    let cut_off = &DAMAGED_ORDERS.bytes[..DAMAGED_ORDERS.bytes.len() - 1];
    let reader = || builder(SHOP).build().unwrap().read(varint_capture(cut_off));
    let (mut count, mut bad) = (0, Vec::new());
    for item in reader() {
        match item {
            Ok(batch) => count += batch.num_rows(),
            Err(ArrowError::ExternalError(error)) => bad.push(error.downcast_ref::<Reject>().unwrap().record()),
            Err(other) => panic!("{other}"),
        }
    }
    assert_eq!((count, bad), (17, vec![3, 7, 19]));

    let (sender, skipped) = std::sync::mpsc::channel();
    let skipping = reader().with_rejects(move |reject| sender.send(reject.record()).unwrap());
    assert_eq!(skipping.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 17);
    assert_eq!(skipped.iter().collect::<Vec<_>>(), [3, 7, 19]);
}

#[test]
fn views_point_into_the_input_and_keep_it_alive() {
    // Arrow holds twelve bytes or fewer in the view itself.
    let text = "longer than twelve bytes";
    let frames =
        Frames::from_records(vec![[bytes_field(2, text), bytes_field(26, text), bytes_field(32, text)].concat(); 3])
            .unwrap();
    let input = frames.buffer().as_ptr_range();
    let table =
        Table::of_frames(&builder(OPEN).with_select(["text", "blob", "texts"]).with_strings(Strings::View), &frames);
    drop(frames);
    let batch = &table.batches[0];
    for row in 0..3 {
        let listed = batch.column(2).as_list::<i32>().values().as_string_view().value(row).as_bytes();
        let (single, blob) = (batch.column(0).as_string_view().value(row), batch.column(1).as_binary_view().value(row));
        assert!(
            [single.as_bytes(), blob, listed]
                .iter()
                .all(|seen| *seen == text.as_bytes() && input.contains(&seen.as_ptr()))
        );
    }
}

#[test]
fn views_of_a_column_point_into_it_and_views_of_a_pushed_record_are_copies() {
    let (text, mut decoder) = ("longer than twelve bytes", builder(OPEN).with_strings(Strings::View).build().unwrap());
    let column = BinaryArray::from_iter_values([bytes_field(2, text)]);
    let (decoded, _) = decoder.decode_column(&column).unwrap();
    assert!(column.values().as_ptr_range().contains(&decoded.column(1).as_string_view().value(0).as_ptr()));

    let mut record = bytes_field(2, text);
    decoder.push(&record).unwrap();
    record.fill(0);
    assert_eq!(rows(&decoder.flush()[0])[0]["text"], text);
}
