use serde_json::{Value, json};
use zeroparser_corpus::wire::{delimited, hex};
use zeroparser_corpus::{CLOSED, DAMAGED_ORDERS, EDGE_SCHEMAS, OPEN, ORDERS, SHOP, TRACE, TRACES, cases};

use crate::run;

#[test]
fn a_good_capture_has_an_empty_report() {
    let done = run("validate", Some(SHOP), ORDERS.bytes);
    assert_eq!((done.status, done.out.as_str()), (0, ""));
    assert!(done.said.contains("200 records, 0 bad records, 0 unknown fields"), "{}", done.said);
    assert_eq!(run("validate --quiet", Some(SHOP), ORDERS.bytes).said, "");
}

#[test]
fn every_fault_and_unknown_field_is_listed() {
    let capture = delimited(["4801 1805", "5a00 a03801", "4801 5a03 a03801 5a024801 5a03a03801", "0f"].map(hex));
    let done = run("validate --framing varint", Some(CLOSED), &capture);
    let expected = "\
-: record 1 at offset 5, field next.id: a required field is missing
-: record 1 at offset 5, field id: a required field is missing
-: record 3 at offset 28, byte 0: a tag has wire type 7, which doesn't exist
unknown field 900 in next: 2 times
unknown field 3 in the record: 1 time (not a value of level)
unknown field 900 in the record: 1 time
";
    assert_eq!((done.status, done.out.as_str()), (1, expected));
}

#[test]
fn json_gives_the_same_findings() {
    let done = run("validate --json", Some(SHOP), DAMAGED_ORDERS.bytes);
    let report: Value = serde_json::from_str(&done.out).unwrap();
    assert_eq!((done.status, &report["records"], &report["bad_records"]), (1, &json!(20), &json!(2)));
    assert_eq!(report["unknown_fields"], json!([{"path": "", "number": 15, "name": null, "count": 1}]));
    let first = &report["errors"][0];
    assert_eq!((&first["record"], &first["field"]), (&json!(3), &json!("customer.id")));
    // The frame's length takes one byte or two.
    let frame = &DAMAGED_ORDERS.bytes[first["offset"].as_u64().unwrap() as usize..];
    assert_eq!(frame[1 + usize::from(frame[0] >> 7) + first["at"].as_u64().unwrap() as usize], 0xff);
}

#[test]
fn edge_cases_get_googles_verdicts() {
    for schema in EDGE_SCHEMAS {
        let cases: Vec<_> = cases().iter().filter(|case| case.schema.message == schema.message).collect();
        let done =
            run("validate --json --framing varint", Some(schema), &delimited(cases.iter().map(|case| &case.record)));
        let report: Value = serde_json::from_str(&done.out).unwrap();
        for (index, case) in cases.iter().enumerate() {
            let is_listed = report["errors"].as_array().unwrap().iter().any(|error| error["record"] == index);
            assert_eq!(is_listed, !case.valid || !case.missing.is_empty(), "{case}");
        }
    }
}

#[test]
fn a_capture_that_is_cut_off_has_one_bad_record() {
    let done = run("validate --framing varint", Some(OPEN), &hex("020801 050801"));
    assert_eq!((done.status, done.out.lines().count()), (1, 1));
    assert!(done.out.starts_with("-: record 1 at offset 3"), "{}", done.out);
}

#[test]
fn a_corrupt_file_is_never_reported_as_good() {
    let mut file = TRACES.bytes.to_vec();
    let checksum = file.len() - 8;
    file[checksum] ^= 1;
    let done = run("validate --json --framing u32be", Some(TRACE), &file);
    assert_eq!(done.status, 1);
    assert!(!done.out.contains(r#""bad_records":0,"complete":true"#), "{}", done.out);
}

#[test]
fn mostly_unknown_fields_suggest_a_wrong_message() {
    let done = run("validate --framing varint", Some(SHOP), &delimited(vec![hex("a23803616263"); 10]));
    assert!(done.status == 0 && done.said.contains("probably the wrong message"), "{}", done.said);
}

#[test]
fn it_needs_a_schema() {
    assert_eq!(run("validate --framing varint", None, ORDERS.bytes).status, 2);
}
