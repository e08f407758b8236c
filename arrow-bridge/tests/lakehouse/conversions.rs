//! Each conversion at the edges of its range. Bad values stand between good ones, which must survive.

use arrow_array::{Array, BinaryArray, RecordBatch};
use zeroparser_arrow::{EncoderBuilder, TimeUnit};

use crate::{builder, decode, lines, message, wire};

const BAD: &str = "bad";

/// `cases` pairs a field's ProtoJSON value, or nothing for an absent one, with its column's text.
#[track_caller]
fn check(field: &str, data_type: &str, cases: &[(&str, &str)]) {
    let row = message(
        "proto3",
        &format!("{field} v = 1; enum Size {{ S = 0; L = 200; }} message Empty {{}} message Point {{ int32 x = 1; }}"),
    );
    let record = |value: &str| if value.is_empty() { Vec::new() } else { wire(&row, &format!(r#"{{"v": {value}}}"#)) };
    // Enough of them to cross blocks, and to be swept.
    let cases = cases.repeat(150);
    let records: Vec<_> = cases.iter().map(|case| record(case.0)).collect();
    let good: Vec<_> = cases.iter().map(|case| case.1).filter(|&text| text != BAD).collect();
    let bad: Vec<_> = (0..cases.len() as u64).filter(|&index| cases[index as usize].1 == BAD).collect();

    let mut decoder = builder(&row, &[&format!("v: {data_type}")]).build().unwrap();
    let (batches, rejects) = decode(&mut decoder, &records);
    assert_eq!(lines(&batches)[..good.len() / 150], good[..good.len() / 150], "{:?}", rejects.first());
    assert_eq!(lines(&batches), good);
    assert_eq!(rejects.iter().map(|reject| reject.record()).collect::<Vec<_>>(), bad);
    assert!(rejects.iter().all(|reject| reject.error().field_path().starts_with('v')));

    // Every conversion encodes back, to records that give the same rows.
    let encoder = EncoderBuilder::new(&row).with_time_unit(TimeUnit::Microsecond).with_ignore_extra_columns(true);
    let mut encoder = encoder.build(&decoder.schema()).unwrap();
    let encoded: Vec<_> = batches.iter().map(|batch| encoder.encode(batch).unwrap().0).collect();
    let encoded: Vec<_> = encoded.iter().flatten().map(|record| record.unwrap().to_vec()).collect();
    assert_eq!(lines(&decode(&mut decoder, &encoded).0), good);

    // Alone in a batch, a record that lacks the field leaves the column untouched.
    for (record, case) in records.iter().zip(&cases).take(cases.len() / 150) {
        assert_eq!(decoder.push(record).is_err(), case.1 == BAD, "{case:?}");
        assert_eq!(lines(&decoder.flush()).concat(), case.1.replace(BAD, ""));
    }

    let (structs, _) = decoder.decode_column(&BinaryArray::from_iter_values(&records)).unwrap();
    structs.to_data().validate_full().unwrap();
    let valid = arrow_select::filter::filter(
        structs.column(0),
        &(0..structs.len()).map(|row| Some(structs.is_valid(row))).collect(),
    );
    assert_eq!(lines(&[RecordBatch::try_new(decoder.schema(), vec![valid.unwrap()]).unwrap()]), good);
}

#[test]
fn integers() {
    check("int32", "Int8", &[("127", "127"), ("128", BAD), ("-128", "-128"), ("-129", BAD), ("", "0")]);
    check("sint64", "UInt16", &[("65535", "65535"), ("65536", BAD), ("-1", BAD), ("0", "0")]);
    check("sfixed32", "non-null Int64", &[("-2147483648", "-2147483648"), ("", "0")]);
    check("int32", "UInt64", &[("-1", BAD), ("2147483647", "2147483647")]);
    check("uint32", "Int32", &[("2147483647", "2147483647"), ("2147483648", BAD)]);
    check("uint64", "Int64", &[(r#""9223372036854775807""#, "9223372036854775807"), (r#""9223372036854775808""#, BAD)]);
    check("fixed64", "Decimal128(20, 0)", &[(r#""18446744073709551615""#, "18446744073709551615")]);
    check("int64", "Decimal32(5, 2)", &[("-999", "-999.00"), ("1000", BAD)]);
    check("int64", "Decimal256(70, 40)", &[("-5", &format!("-5.{}", "0".repeat(40)))]);
    check("int64", "Float32", &[("16777216", "16777216.0"), ("16777217", BAD)]);
}

#[test]
fn floats() {
    check("float", "Float64", &[("1.5", "1.5"), (r#""NaN""#, "NaN")]);
    check("double", "Float32", &[("0.1", "0.1"), ("1e39", BAD), (r#""-Infinity""#, "-inf")]);
}

#[test]
fn nulls() {
    check("optional int32", "Int16", &[("0", "0"), ("", "null"), ("40000", BAD)]);
    check("optional int32", "non-null Int32", &[("0", "0"), ("", BAD)]);
    check("optional string", "non-null LargeUtf8", &[(r#""""#, ""), ("", BAD), (r#""a""#, "a")]);
    check("bool", "non-null Boolean", &[("", "false"), ("true", "true")]);
    check("Point", r#"non-null Struct("X": non-null Int8)"#, &[("{}", "{X: 0}"), ("", BAD), (r#"{"x": 300}"#, BAD)]);
    check("google.protobuf.Int64Value", "Int8", &[("0", "0"), ("", "null"), ("300", BAD)]);
    check("google.protobuf.StringValue", "non-null Utf8View", &[(r#""""#, ""), ("", BAD)]);
}

#[test]
fn dates() {
    check("int32", "Date32", &[("19723", "2024-01-01"), ("-1", "1969-12-31"), ("", "1970-01-01")]);
    check("int64", "Date64", &[("1", "1970-01-02T00:00:00"), ("1704067200000", BAD)]);
    let date = |year, month, day| format!(r#"{{"year": {year}, "month": {month}, "day": {day}}}"#);
    let cases = [
        (date(2024, 2, 29), "2024-02-29"),
        (date(2023, 2, 29), BAD),
        (date(1900, 2, 29), BAD),
        (date(2000, 3, 1), "2000-03-01"),
        (date(1, 1, 1), "0001-01-01"),
        (date(9999, 12, 31), "9999-12-31"),
        (date(10000, 1, 1), BAD),
        (date(0, 5, 5), BAD),
        (date(2024, 5, 0), BAD),
        (date(2024, 0, 1), BAD),
        (date(2024, 13, 1), BAD),
        (date(2024, -1, 1), BAD),
        (String::new(), "null"),
    ];
    check("google.type.Date", "Date32", &cases.each_ref().map(|case| (case.0.as_str(), case.1)));
}

#[test]
fn times() {
    check("int64", "Timestamp(µs)", &[("1704067200000001", "2024-01-01T00:00:00.000001"), ("", "1970-01-01T00:00:00")]);
    check("int64", r#"Timestamp(s, "+02:00")"#, &[("-1", "1970-01-01T01:59:59+02:00")]);
    check(
        "uint64",
        "Timestamp(ns)",
        &[(r#""9223372036854775""#, "2262-04-11T23:47:16.854775"), (r#""9223372036854776""#, BAD)],
    );
    check("int64", "Duration(ms)", &[("-1500", "-PT0.001S")]);
    check("int64", "Time32(ms)", &[("86399999999", "23:59:59.999"), ("86400000000", BAD), ("-1", BAD)]);
    let (stamp, early) = (r#""2024-01-01T00:00:00.123456789Z""#, r#""1500-01-01T00:00:00Z""#);
    check("google.protobuf.Timestamp", "Timestamp(ms)", &[(stamp, "2024-01-01T00:00:00.123"), ("", "null")]);
    check(
        "google.protobuf.Timestamp",
        "non-null Timestamp(ns)",
        &[(stamp, "2024-01-01T00:00:00.123456789"), (early, BAD), ("", BAD)],
    );
    check("google.protobuf.Duration", "Duration(s)", &[(r#""90.5s""#, "PT90S")]);
    let last = r#"{"hours": 23, "minutes": 59, "seconds": 59, "nanos": 999999999}"#;
    let others = [
        ("{}", "00:00:00"),
        (r#"{"hours": 24}"#, BAD),
        (r#"{"seconds": 60}"#, BAD),
        (r#"{"nanos": -1}"#, BAD),
        ("", "null"),
    ];
    for (unit, text) in
        [("Time64(ns)", "23:59:59.999999999"), ("Time64(µs)", "23:59:59.999999"), ("Time32(s)", "23:59:59")]
    {
        check("google.type.TimeOfDay", unit, &[&[(last, text)], &others[..]].concat());
    }
}

#[test]
fn enums() {
    for text in ["Utf8", "LargeUtf8", "Utf8View", "Dictionary(Int32, Utf8)", "Dictionary(UInt64, LargeUtf8)"] {
        check("optional Size", text, &[(r#""L""#, "L"), ("0", "S"), ("7", "7"), ("", "null")]);
    }
    check("Size", "Int8", &[(r#""L""#, BAD), ("7", "7"), ("", "0")]);
}

#[test]
fn decimals() {
    let cases = [
        ("999.99", "999.99"),
        ("-0.5", "-0.50"),
        ("1.2300", "1.23"),
        ("1.5e2", "150.00"),
        ("1200E-4", "0.12"),
        ("1000", BAD),
        ("1.005", BAD),
        ("125e-3", BAD),
        ("1e-99999999999", BAD),
        ("1,5", BAD),
        ("NaN", BAD),
        (".", BAD),
        ("-", BAD),
        ("", BAD),
    ];
    let quoted = cases.map(|(text, expected)| (format!("\"{text}\""), expected));
    for width in [32, 64, 128, 256] {
        check(
            "optional string",
            &format!("Decimal{width}(5, 2)"),
            &quoted.each_ref().map(|case| (case.0.as_str(), case.1)),
        );
    }
    check("string", "Decimal128(5, 2)", &[("", "null"), (r#""0""#, "0.00"), (r#""x""#, BAD)]);
    check("string", "non-null Decimal128(5, 2)", &[("", BAD), (r#""0""#, "0.00")]);
    check("google.type.Decimal", "Decimal128(5, 2)", &[("", "null"), ("{}", BAD), (r#"{"value": "1.5"}"#, "1.50")]);
}

#[test]
fn strings_and_bytes() {
    let long = "longer than a view holds";
    for text in ["Utf8", "LargeUtf8", "Utf8View", "Dictionary(Int32, Utf8)", "Dictionary(Int64, Utf8View)"] {
        check("string", text, &[(&format!("{long:?}"), long), ("", "")]);
        check("bytes", text, &[(r#""aGk=""#, "hi"), (r#""/w==""#, BAD)]);
    }
    for binary in ["Binary", "LargeBinary", "BinaryView"] {
        check("optional string", binary, &[(r#""hi""#, "6869"), ("", "null")]);
        check("bytes", binary, &[(r#""/w==""#, "ff")]);
    }
    check("bytes", "FixedSizeBinary(2)", &[(r#""aGk=""#, "6869"), (r#""/w==""#, BAD), ("", "null")]);
}

#[test]
fn whole_messages() {
    check("Point", "LargeUtf8", &[(r#"{"x": 1}"#, r#"{"x":1}"#), ("", "null")]);
    check("google.protobuf.Timestamp", "Binary", &[(r#""1970-01-01T00:00:01Z""#, "0801")]);
    check("google.protobuf.Duration", "Utf8", &[(r#""1.500s""#, r#""1.500s""#)]);
    check("Point", "Binary", &[(r#"{"x": 1}"#, "0801")]);
    check("google.protobuf.Struct", "non-null Utf8", &[(r#"{"a": true}"#, r#"{"a":true}"#), ("", BAD)]);
    check("Empty", "Boolean", &[("{}", "true"), ("", "null")]);
}

#[test]
fn lists_and_maps() {
    check("repeated int64", "List(Int8)", &[("[1, -2]", "[1, -2]"), ("[1, 300, 2]", BAD), ("", "[]")]);
    check(
        "repeated string",
        "non-null LargeList(non-null Decimal128(3, 1), field: 'element')",
        &[(r#"["1.5"]"#, "[1.5]"), (r#"["1", ""]"#, BAD)],
    );
    check(
        "repeated Point",
        r#"List(Struct("y": Utf8, "x": Int8))"#,
        &[(r#"[{"x": 1}]"#, "[{y: null, x: 1}]"), (r#"[{}, {"x": 300}]"#, BAD)],
    );
    let map =
        |key, value| format!(r#"Map("entries": non-null Struct("keys": non-null {key}, "values": {value}), unsorted)"#);
    check(
        "map<int64, Size>",
        &map("Int8", "LargeUtf8"),
        &[(r#"{"1": "L"}"#, "{1: L}"), (r#"{"300": "L"}"#, BAD), ("", "{}")],
    );
    check(
        "map<string, int64>",
        &map("LargeUtf8", "Int8"),
        &[(r#"{"a": 0}"#, "{a: 0}"), (r#"{"a": 1, "b": 300}"#, BAD)],
    );
}
