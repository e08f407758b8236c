use serde_json::Value;
use zeroparser_corpus::wire::{bytes_field, delimited, hex};
use zeroparser_corpus::{
    CLOSED, DAMAGED_ORDERS, EDGE_SCHEMAS, FEED, KAFKA_ORDERS, OPEN, ORDERS, SHOP, TRACES, cases, difference,
};

use crate::{Finished, run};

fn assert_lines(done: &Finished, expected: Vec<Value>) {
    let lines = done.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(difference(&expected.into(), &lines.collect()), None, "{}", done.said);
}

#[test]
fn captures_print_as_googles_json() {
    for capture in [ORDERS, KAFKA_ORDERS, FEED, TRACES] {
        let done = run("print", Some(capture.schema), capture.bytes);
        assert_lines(&done, capture.json());
        assert_eq!(done.status, 0);
    }
}

#[test]
fn edge_cases_print_as_googles_json_or_are_skipped() {
    for schema in EDGE_SCHEMAS {
        let cases = || cases().iter().filter(|case| case.schema.message == schema.message);
        let capture = delimited(cases().map(|case| &case.record));
        let done = run("print --framing varint --invalid-utf8 error --on-error skip", Some(schema), &capture);
        assert_lines(&done, cases().filter_map(|case| case.json.clone()).collect());
    }
}

#[test]
fn an_unchecked_string_that_is_not_utf8_keeps_its_bytes_as_in_googles_python_runtime() {
    let capture = delimited([&b"caf\xe9\n\\\x7f"[..], b"\xff'", b"\xff'\""].map(|text| bytes_field(2, text)));
    let done = run("print --framing varint", Some(CLOSED), &capture);
    let literals = [r"b'caf\xe9\n\\\x7f'", r#"b"\xff'""#, r#"b'\xff\'"'"#];
    assert_lines(&done, literals.map(|text| serde_json::json!({ "text": text })).into());
    assert!(done.status == 0 && done.said.contains("3 strings with invalid UTF-8"), "{}", done.said);
}

#[test]
fn a_bad_record_stops_the_run_unless_it_is_skipped() {
    let stopped = run("print", Some(SHOP), DAMAGED_ORDERS.bytes);
    assert_lines(&stopped, ORDERS.json()[..3].into());
    assert!(stopped.status == 1 && stopped.said.contains("record 3 ") && stopped.said.contains("field customer.id"));

    let skipped = run("print --on-error skip", Some(SHOP), DAMAGED_ORDERS.bytes);
    assert_eq!((skipped.status, skipped.out.lines().count()), (0, 18));
    assert!(skipped.said.contains("18 records printed, 2 rejects, 1 unknown field"), "{}", skipped.said);
}

#[test]
fn limit_and_record_choose_what_is_printed() {
    assert_lines(&run("print --limit 2", Some(SHOP), ORDERS.bytes), ORDERS.json()[..2].into());
    assert_lines(&run("print --record 9", Some(SHOP), DAMAGED_ORDERS.bytes), ORDERS.json()[9..10].into());
    let missing = run("print --record 200", Some(SHOP), ORDERS.bytes);
    assert!(missing.status == 1 && missing.said.contains("no record 200"), "{}", missing.said);
}

#[test]
fn without_a_schema_it_prints_the_wire_tree() {
    let done = run("print --framing single", None, &hex("089601 1207 0a03746561 1002 1a02ff00 250000c03f"));
    let expected = r#"-: record 0 at offset 0, 21 bytes
   0  1: 150
   3  2: message, 7 bytes
   5    1: "tea"
  10    2: 2
  12  3: <ff00>
  16  4: 1.5 (0x3fc00000)
"#;
    assert_eq!((done.status, done.out.as_str()), (0, expected));
}

#[test]
fn a_tree_with_a_schema_ends_at_the_damage() {
    let record = hex("0000000007 00 5001 22020102 a03805 1a03120561");
    let done = run("print --framing single --confluent --tree", Some(OPEN), &record);
    let expected = "-: record 0 at offset 0, 20 bytes
   6  10 color: RED (1)
   8  4 i32s: packed int32, 2 bytes
  10    1
  11    2
  12  900 (unknown): 5
  15  3 part: edge.Open.Part, 3 bytes
  17    2 b: damaged <0561>
";
    assert_eq!((done.status, done.out.as_str()), (1, expected));
    assert!(done.said.contains("byte 18, field part.b"), "{}", done.said);
}

#[test]
fn long_values_are_shortened_unless_asked_for() {
    let (text, call) = ("long text, ".repeat(20), "print --framing single");
    assert!(run(call, None, &bytes_field(2, &text)).out.ends_with("… (220 bytes)\n"));
    assert!(run(&format!("{call} --full"), None, &bytes_field(2, &text)).out.contains(&text));
}

#[test]
fn control_characters_never_come_out_raw() {
    let record = bytes_field(2, "a title \x1b]0;x\x07 and \u{9b}2J \u{202e}\x7f\r");
    for (flags, schema) in [("", None), ("", Some(OPEN)), ("--tree", Some(OPEN))] {
        let out = run(&format!("print --framing single {flags}"), schema, &record).out;
        assert!(out.contains("a title") && out.chars().all(|c| c == '\n' || matches!(c, ' '..='~')), "{out:?}");
    }
}
