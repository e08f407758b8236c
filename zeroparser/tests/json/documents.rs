//! Files of many messages, as tools and people lay them out.

use std::io::{self, Read};

use zeroparser::{DocumentFormat, DocumentReader, ErrorKind, JsonParser, MessageType, Schema};

use crate::{EDGE, hex, parse};

/// Gives one byte at a time, as a slow pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

fn tree() -> MessageType {
    let source = "syntax = 'proto3'; message Tree { int32 id = 1; repeated Tree kids = 2; string name = 3; }";
    Schema::from_sources([("tree.proto", source)]).unwrap().sole_message().unwrap()
}

/// Each record's id, or the negated line of its fault.
fn outcomes(text: &str) -> Vec<i64> {
    fn read(mut reader: DocumentReader<impl Read>, parser: &JsonParser) -> Vec<i64> {
        let mut outcomes = Vec::new();
        while let Some(document) = reader.next_document().unwrap() {
            assert_eq!((document.format(), document.record()), (DocumentFormat::Json, outcomes.len() as u64));
            let mut wire = Vec::new();
            outcomes.push(match document.text().and_then(|text| parser.parse(text, &mut wire)) {
                Ok(()) => wire.get(1).copied().unwrap_or(0).into(),
                Err(error) => -(document.line_and_byte(error.offset().unwrap_or(0)).0 as i64),
            });
        }
        outcomes
    }
    let (message, mut found) = (tree(), Vec::new());
    let parser = JsonParser::new(&message);
    for text in [text.into(), text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")] {
        found.push(read(DocumentReader::new(&message, text.as_bytes()), &parser));
        found.push(read(DocumentReader::new(&message, Trickle(text.as_bytes())), &parser));
    }
    assert!(found.iter().all(|each| *each == found[0]), "{text:?}: {found:?}");
    found.remove(0)
}

#[test]
fn every_layout_gives_the_same_records() {
    let records = serde_json::json!([{"id": 1, "kids": [{"id": 7}, {"name": "}\"]\\"}]}, {}, {"id": 3}]);
    let each = |print: fn(&serde_json::Value) -> String, between: &str| {
        records.as_array().unwrap().iter().map(print).collect::<Vec<_>>().join(between)
    };
    let flat = |text: String| text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n");
    let layouts = [
        each(|record| record.to_string(), "\n"),
        each(|record| record.to_string(), "\n\n  "),
        each(|record| record.to_string(), ""),
        each(|record| record.to_string(), "\n\u{feff}"),
        each(|record| format!("\u{1e}{record}"), "\n"),
        each(|record| format!("{record:#}"), "\n"),
        each(|record| format!("[{record}]"), "\n"),
        flat(each(|record| format!("{record:#}"), "\n")),
        records.to_string(),
        format!("{records:#}\n"),
        flat(format!("{records:#}")),
        format!("[{}]", each(|record| format!("{record:#}"), ", ")),
        format!("[\n{}\n]", each(|record| record.to_string(), ",\n")),
        "{\"id\": 1, \"kids\": [\n{\"id\": 7},\n{}\n]}\n{}\n{\"id\":\n3}".into(),
    ];
    for layout in layouts {
        assert_eq!(outcomes(&layout), [1, 0, 3], "{layout}");
    }
    assert_eq!([outcomes(""), outcomes(" \n"), outcomes("[ ]\n")], [[0; 0]; 3]);
}

#[test]
fn a_line_that_is_cut_anywhere_costs_only_itself() {
    let line = r#"{"id":2,"kids":[{"id":7},{"name":"a\"b"}],"name":"c"}"#;
    for end in 1..line.len() {
        let cut = &line[..end];
        assert_eq!(outcomes(&format!("{{\"id\":1}}\n{cut}\n{{\"id\":3}}\n{{\"id\":4}}\n")), [1, -2, 3, 4], "{cut}");
        assert_eq!(outcomes(&format!("{cut}\n{cut}\n{{\"id\":3}}")), [-1, -2, 3], "{cut}");
    }
}

#[test]
fn damage_is_placed_and_invents_no_record() {
    let good = "{\n  \"id\": 1\n}\n";
    let lost_bracket = "{\n  \"id\": 2,\n    {\n      \"id\": 7\n    },\n    {\n      \"id\": 8\n    }\n  ]\n}\n";
    assert_eq!(outcomes(&format!("{good}{lost_bracket}{good}")), [1, -6, 1]);
    assert_eq!(outcomes(&format!("{{\n    \"id\": 7\n  }}\n}}\n{good}")), [-4, 1]);
    assert_eq!(outcomes(&format!("{{\n  \"kids\": [\n{good}{good}")), [-2, 1, 1]);
    assert_eq!(outcomes("[\n  {\"id\": 1},\n  {\n    \"id\": true\n  },\n  5,\n  {\"id\": 3}\n]"), [1, -4, -6, 3]);
    assert_eq!(outcomes("[\n  {\"id\": 1},\n  {\"id\": 2},\n"), [1, 2, -4]);
    assert_eq!(outcomes("```json\n[\n  {\"id\": 1}\n]\n```"), [-1, 1, -5]);
    assert_eq!(outcomes("note: hello\n{\"id\": 1} x\n[]\n{\"id\": 2},\n{\"id\": 3}"), [-1, -2, -3, -4, 3]);
}

#[test]
fn what_is_not_json_is_quoted() {
    assert_eq!(parse(&tree(), "// A comment").unwrap_err().cause(), "not JSON: expected value, found \"//\"");
}

#[test]
fn text_past_the_limit_is_passed_over() {
    let text = format!("{{\"name\": \"{}\"}}\n{{}}", "a".repeat(200_000));
    let mut reader = DocumentReader::new(&tree(), text.as_bytes()).with_max_record_bytes(2);
    assert_eq!(reader.next_document().unwrap().unwrap().text().unwrap_err().kind(), ErrorKind::Limit);
    let last = reader.next_document().unwrap().unwrap();
    assert_eq!((last.text().unwrap(), last.offset(), last.line_and_byte(1)), (&b"{}"[..], 200_013, (2, 1)));
}

#[test]
fn an_array_is_one_message_where_the_message_is_a_list() {
    let list = EDGE.schema().message("google.protobuf.ListValue").unwrap();
    let (mut reader, mut texts) = (DocumentReader::new(&list, &b"[1, {}]\n[2\n[]"[..]), Vec::new());
    while let Some(document) = reader.next_document().unwrap() {
        texts.push(String::from_utf8(document.text().unwrap().into()).unwrap());
    }
    assert_eq!(texts, ["[1, {}]", "[2", "[]"]);
}

#[test]
fn utf_16_is_named() {
    let error = DocumentReader::new(&tree(), &b"\xff\xfe{\0}\0"[..]).next_document().unwrap_err();
    assert!(error.to_string().contains("UTF-16"), "{error}");
}

#[test]
fn otlp_ids_may_be_hex_or_base64() {
    let span = |package: &str| {
        let source =
            format!("syntax = 'proto3'; package {package}; message Span {{ bytes trace_id = 1; bytes span_id = 2; }}");
        Schema::from_sources([("trace.proto", source)]).unwrap().sole_message().unwrap()
    };
    let (otlp, other) = (span("opentelemetry.proto.trace.v1"), span("shop"));
    let wire = hex("0a105b8efff798038103d269b633813fc60c1208eee19b7ec3c1b174");
    let in_hex = r#"{"traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "eee19b7ec3c1b174"}"#;
    assert_eq!(parse(&otlp, in_hex).unwrap(), wire);
    assert_eq!(parse(&otlp, r#"{"traceId": "W47/95gDgQPSabYzgT/GDA==", "spanId": "7uGbfsPBsXQ"}"#).unwrap(), wire);
    assert_eq!(parse(&otlp, r#"{"spanId": ""}"#).unwrap(), b"");
    let short = parse(&otlp, r#"{"traceId": "eee19b7ec3c1b174"}"#).unwrap_err();
    assert!(short.cause().contains("32 hex digits"), "{short}");
    assert_eq!(parse(&other, in_hex).unwrap()[..2], [0x0a, 24]);
}
