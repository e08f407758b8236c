//! What is refused, and where the error points.

use zeroparser::ErrorKind::{Json, Limit, MissingRequired, UnknownField, Unrepresentable};
use zeroparser::{JsonParser, JsonPrinter, Parser};
use zeroparser_corpus::{CLOSED, LEGACY};

use crate::{EDGE, hex, message_of, parse, print};

#[test]
fn bad_json_is_refused_with_its_field_and_offset() {
    // The fault is at the `^`.
    let faults = [
        (r#"{"i32":1,^}"#, ""),
        (r#"{} ^{}"#, ""),
        ("{\n\"i32\":\n^x}", ""),
        (r#"^null"#, ""),
        (r#"{"i32":^2147483648}"#, "i32"),
        (r#"{"i32":^1.5}"#, "i32"),
        (r#"{"i32":^"+1"}"#, "i32"),
        (r#"{"i32":^" 1"}"#, "i32"),
        (r#"{"i32":^1e99999999999999999999}"#, "i32"),
        (r#"{"u64":^18446744073709551616}"#, "u64"),
        (r#"{"u64":^-1}"#, "u64"),
        (r#"{"real":^3.5e38}"#, "real"),
        (r#"{"precise":^"inf"}"#, "precise"),
        (r#"{"flag":^"true"}"#, "flag"),
        (r#"{"blob":^"a"}"#, "blob"),
        (r#"{"text":"\ud800^"}"#, "text"),
        (r#"{"parts":[{"c":[1,^null]}]}"#, "parts.c"),
        (r#"{"oneInt":1,"one_int":^1}"#, "one_int"),
        (r#"{"oneInt":1,"oneText":^""}"#, "one_text"),
        (r#"{"byNumber":{"1":0,^"1e0":0}}"#, "by_number"),
        (r#"{"extra":{"a":1,^"\u0061":2}}"#, "extra"),
        (r#"{"at":^"2023-02-29T00:00:00Z"}"#, "at"),
        (r#"{"at":^"0001-01-01T00:00:00+00:01"}"#, "at"),
        (r#"{"at":^"2023-01-01T00:00:00"}"#, "at"),
        (r#"{"took":^"1.0000000001s"}"#, "took"),
        (r#"{"took":^"315576000001s"}"#, "took"),
        (r#"{"anything":^{"i32":1}}"#, "anything"),
        (r#"{"anything":{"@type":^"t/no.Such"}}"#, "anything"),
    ];
    for (marked, path) in faults {
        let error = parse(&EDGE, &marked.replace('^', "")).unwrap_err();
        assert_eq!(
            (error.kind(), error.field_path(), error.offset()),
            (Json, path, marked.find('^')),
            "{marked}: {error}"
        );
    }
}

#[test]
fn what_the_schema_lacks_or_requires_has_its_own_kind() {
    let error = parse(&EDGE, r#"{"colour":1}"#).unwrap_err();
    assert!(error.kind() == UnknownField && error.cause().contains("did you mean color"), "{error}");
    assert_eq!(parse(&message_of(CLOSED), r#"{"id":1,"level":2}"#).unwrap_err().kind(), UnknownField);
    let error = parse(&message_of(LEGACY), r#"{"pairs":[{"left":null,"right":1}]}"#).unwrap_err();
    assert_eq!((error.kind(), error.field_path()), (MissingRequired, "pairs.left"));
}

#[test]
fn records_that_json_cannot_hold_name_their_field() {
    let any = |url: &str, payload: &[u8]| {
        let body = [&[0x0a, url.len() as u8], url.as_bytes(), &[0x12, payload.len() as u8], payload].concat();
        [&[0xda, 0x02, body.len() as u8], &body[..]].concat()
    };
    let records = [
        (hex("620b10ffffffffffffffffff01"), "at"),
        (hex("aa020d080110ffffffffffffffffff01"), "took"),
        (any("t/no.Such", b""), "anything"),
        (any("", b"\x08\x01"), "anything"),
        (any("t/edge.Open", b"\x12\x01\xff"), "anything.text"),
        (any("t/google.protobuf.FieldMask", b"\x0a\x02aB"), "anything"),
    ];
    for (record, path) in records {
        let error = print(&EDGE, &record).unwrap_err();
        assert_eq!((error.kind(), error.field_path()), (Unrepresentable, path), "{error}");
    }
}

#[test]
fn nesting_is_counted_as_on_the_wire() {
    // Each opening with the levels that it takes, and its closing.
    let shapes = [(r#"{"next":"#, 1, "}"), (r#"{"siblings":["#, 1, "]}"), (r#"{"children":{"1":"#, 2, "}}")];
    for (open, levels, close) in shapes {
        let nested = |count| format!("{}{{}}{}", open.repeat(count), close.repeat(count));
        let wire = parse(&EDGE, &nested(100 / levels)).unwrap();
        assert_eq!(print(&EDGE, &wire).unwrap(), nested(100 / levels));
        assert!(Parser::new(&EDGE).with_max_depth(99).check(&wire).is_err());
        assert_eq!(parse(&EDGE, &nested(100 / levels + 1)).unwrap_err().kind(), Limit);
    }
    let lists = format!(r#"{{"extra":{{"a":{}{}}}}}"#, "[".repeat(20_000), "]".repeat(20_000));
    assert_eq!(parse(&EDGE, &lists).unwrap_err().kind(), Limit);
}

#[test]
fn nesting_is_bounded_through_any_at_the_highest_limit() {
    let any = EDGE.schema().message("Any").unwrap();
    let json = format!("{}{{}}{}", r#"{"@type":"t/google.protobuf.Any","value":"#.repeat(500), "}".repeat(500));
    let (mut wire, mut printed) = (Vec::new(), Vec::new());
    JsonParser::new(&any).with_max_depth(usize::MAX).parse(json.as_bytes(), &mut wire).unwrap();
    JsonPrinter::new(&any).with_max_depth(usize::MAX).print(&wire, &mut printed).unwrap();
    assert_eq!(printed, json.as_bytes());
    assert_eq!(JsonPrinter::new(&any).with_max_depth(499).print(&wire, &mut printed).unwrap_err().kind(), Limit);
    assert_eq!(parse(&any, &json).unwrap_err().kind(), Limit);
}

#[test]
fn the_deepest_json_fits_a_threads_stack() {
    let json = format!("{}{{}}{}", r#"{"siblings":["#.repeat(500), "]}".repeat(500));
    let mut wire = Vec::new();
    JsonParser::new(&EDGE).with_max_depth(500).parse(json.as_bytes(), &mut wire).unwrap();
    let check = |levels| Parser::new(&EDGE).with_max_depth(levels).check(&wire);
    assert!(check(500).is_ok() && check(499).is_err());
    let mut printed = Vec::new();
    JsonPrinter::new(&EDGE).with_max_depth(500).print(&wire, &mut printed).unwrap();
    assert_eq!(printed, json.as_bytes());
}
