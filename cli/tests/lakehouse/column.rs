//! `convert --column`: payloads in a column of a table.

use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int32Array, Int64Array, RecordBatch, new_empty_array};
use arrow_schema::DataType;
use serde_json::{Value, json};
use zeroparser_corpus::wire::hex;

use crate::Folder;

const SCHEMA: &str = "syntax = 'proto3'; message Ev { int64 id = 1; repeated Item items = 2; Item best = 3; } message Item { string sku = 1; }";
/// id 7 with the items a and b; a null; a message that is cut off; id 9.
const PAYLOADS: [Option<&str>; 4] = [Some("080712030a016112030a0162"), None, Some("0808120a"), Some("0809")];

fn dump(payloads: &[Option<&str>], header: &str, other: &str) -> RecordBatch {
    let values: BinaryArray =
        payloads.iter().map(|payload| payload.map(|payload| hex(&format!("{header}{payload}")))).collect();
    let offsets = Int64Array::from_iter_values((100..).take(payloads.len()));
    RecordBatch::try_from_iter_with_nullable([
        (other, Arc::new(offsets) as ArrayRef, false),
        ("value", Arc::new(values), true),
    ])
    .unwrap()
}

fn with_dump(batch: &RecordBatch) -> Folder {
    let folder = Folder::new();
    folder.put("ev.proto", SCHEMA);
    folder.put_parquet("in/dump.parquet", batch);
    folder
}

fn convert(flags: &str) -> String {
    format!("convert in --column value -s ev.proto -m Ev {flags}")
}

fn csv(folder: &Folder, flags: &str) -> Vec<String> {
    folder.lines(&convert(&format!("--to csv --on-error skip {flags}")))
}

#[test]
fn each_row_keeps_its_other_columns() {
    for header in ["", "000000000500"] {
        let folder = with_dump(&dump(&PAYLOADS, header, "offset"));
        assert_eq!(csv(&folder, "--select id"), ["offset,id", "100,7", "101,", "103,9"]);
        assert_eq!(csv(&folder, "--select id --null-payloads skip --batch-rows 1"), ["offset,id", "100,7", "103,9"]);
        assert_eq!(csv(&folder, "--rows items --keep id"), ["offset,sku,id", "100,a,7", "100,b,7"]);
        assert_eq!(csv(&folder, "--select id --meta=_record --keep-columns="), ["id,_record", "7,0", ",1", "9,3"]);
        assert_eq!(folder.lines(&convert("--to csv --select id --limit 2")), ["offset,id", "100,7", "101,"]);
    }
}

#[test]
fn a_reject_has_its_file_and_row() {
    let mut payloads = vec![None; 10_000];
    payloads.extend(PAYLOADS);
    let folder = with_dump(&dump(&payloads, "000000000500", "offset"));
    assert!(folder.fail(1, &convert("-o out.parquet")).contains("dump.parquet: row 10002, byte"));
    assert!(!folder.path("out.parquet").exists());
    let said = folder.succeed(&convert("-o out.parquet --rejects bad.jsonl"));
    assert!(
        said.contains("3 records, 10,003 rows, 1 reject")
            && said.contains("10,001 null payloads kept, schema id 5 on 3"),
        "{said}"
    );
    let reject: Value = serde_json::from_slice(&fs::read(folder.path("bad.jsonl")).unwrap()).unwrap();
    assert_eq!(
        [&reject["file"], &reject["record"], &reject["payload"]],
        [&json!("in/dump.parquet"), &json!(10_002), &json!("AAAAAAUACAgSCg==")]
    );
}

#[test]
fn every_format_encodes_back_without_the_kept_columns() {
    let folder = with_dump(&dump(&PAYLOADS, "", "ID"));
    assert_eq!(csv(&folder, "--select id")[..2], ["_ID,id", "100,7"]);
    for output in ["out.parquet", "out.arrow", "out.arrows"] {
        for mapping in ["", "--flatten --strings view"] {
            folder.succeed(&convert(&format!("-o {output} --on-error skip {mapping}")));
            let records = folder.lines(&format!("encode {output} -s ev.proto -m Ev --framing hex -o -"));
            assert_eq!(records, [PAYLOADS[0].unwrap(), "0x", "0809"], "{output} {mapping}");
        }
    }
}

#[test]
fn later_inputs_and_folders_fill_the_first_ones_columns() {
    let folder = Folder::new();
    folder.put("ev.proto", SCHEMA);
    let first = dump(&[Some("0801")], "", "offset");
    let narrow = [("value", first.column(1).clone()), ("offset", Arc::new(Int32Array::from(vec![5])) as ArrayRef)];
    folder.put_parquet("in/day=1/a.parquet", &first);
    folder.put_parquet("in/day=2/a.parquet", &RecordBatch::try_from_iter(narrow).unwrap());
    folder.put_parquet("in/day=3/a.parquet", &first.project(&[1]).unwrap());
    assert_eq!(csv(&folder, "--select id"), ["offset,day,id", "100,1,1", "5,2,1", ",3,1"]);
    folder.put_parquet("in/day=4/a.parquet", &dump(&[Some("0801")], "", "new"));
    assert!(folder.fail(2, &convert("-o out.parquet")).contains("column \"new\" is not in the first input"));
    assert_eq!(csv(&folder, "--select id --keep-columns day")[4], "4,1");
}

#[test]
fn a_target_takes_kept_columns_where_the_message_has_no_field() {
    let folder = with_dump(&dump(&PAYLOADS, "", "offset"));
    let column = |name, type_name| json!({"name": name, "type_name": type_name, "nullable": false});
    folder.put("table.json", json!({"columns": [column("id", "LONG"), column("offset", "INT")]}).to_string());
    assert_eq!(csv(&folder, "--target-schema table.json"), ["id,offset", "7,100", "9,103"]);
    assert!(folder.fail(2, &convert("--to csv --target-schema table.json --null-payloads keep")).contains("NOT NULL"));
}

#[test]
fn a_wrong_column_is_a_wrong_call() {
    let folder = with_dump(&dump(&PAYLOADS, "", "offset"));
    assert!(folder.fail(1, "convert in -s ev.proto -m Ev --to csv").contains("--column NAME"));
    for (call, words) in [
        ("in --column valeu", "value"),
        ("in --column offset", "is Int64, and payloads are binary"),
        ("in --column value --keep-columns key", "no column \"key\""),
        ("in --column value --framing varint", "--framing"),
        ("ev.proto --column value", "not Parquet or Arrow"),
    ] {
        assert!(folder.fail(2, &format!("convert {call} -s ev.proto -m Ev --to csv")).contains(words), "{call}");
    }
}

#[test]
fn wide_nulls_for_a_missing_column_are_made_in_parts() {
    let folder = with_dump(&dump(&[Some("0809"); 100], "", "offset"));
    let put_first = |width| {
        let columns =
            [("value", DataType::Binary), ("offset", DataType::Int64), ("wide", DataType::FixedSizeBinary(width))];
        let columns = columns.map(|(name, data_type)| (name, new_empty_array(&data_type)));
        folder.put_parquet("in/0.parquet", &RecordBatch::try_from_iter(columns).unwrap());
    };
    put_first(1 << 20);
    assert_eq!(csv(&folder, "--select id")[1..], Vec::from_iter((100..200).map(|offset| format!("{offset},,9"))));
    put_first(1 << 27);
    assert!(folder.fail(1, &convert("--to csv")).contains("lacks column \"wide\""));
}
