use zeroparser::{ErrorKind, Parser, Value};
use zeroparser_corpus::wire::{hex, records};
use zeroparser_corpus::{Case, OPEN, ORDERS, cases, difference};

use crate::fields::{fields, notation};
use crate::message_type;

/// How the parser departs from Google's runtime on this case.
fn departure(parser: &mut Parser, case: &Case) -> Option<String> {
    let checked = parser.check(&case.record);
    match (parser.parse(&case.record), &case.fields) {
        (parsed, _) if parsed.is_ok() != checked.is_ok() => Some(": parse and check disagree".into()),
        (Ok(message), Some(expected)) => difference(expected, &fields(message)),
        (Ok(_), None) => Some(": accepted".into()),
        (Err(error), Some(_)) => Some(format!(": {error}")),
        (Err(error), None) => error.offset().is_none_or(|at| at > case.record.len()).then(|| ": misplaced".into()),
    }
}

#[test]
fn edge_cases_parse_as_in_googles_runtime_and_leave_nothing_behind() {
    let mut departures = Vec::new();
    for case in cases() {
        for fast_paths in [true, false] {
            let mut parser = Parser::new(&message_type(case.schema)).with_fast_paths(fast_paths);
            for each in [case.neighbour(), case, case.neighbour(), case] {
                departures.extend(departure(&mut parser, each).map(|found| format!("{case}{found}")));
            }
        }
    }
    departures.dedup();
    assert!(departures.is_empty(), "{departures:#?}");
}

#[test]
fn getters_agree_with_googles_fields() {
    for case in cases() {
        let Some(expected) = &case.fields else { continue };
        let message_type = message_type(case.schema);
        let mut parser = Parser::new(&message_type);
        let message = parser.parse(&case.record).unwrap();
        for field in message_type.fields() {
            match (expected.get(field.number().to_string()), message.get(&field)) {
                (Some(expected), Some(value)) => assert_eq!(difference(expected, &notation(value)), None, "{case}"),
                (expected, value) => {
                    assert_eq!((expected, value.is_none()), (None, field.has_presence()), "{case}: {field:?}");
                }
            }
        }
    }
}

#[test]
fn an_error_names_the_byte_and_the_field() {
    let mut parser = Parser::new(&message_type(OPEN));
    for (record, kind, offset, path) in [
        ("0801 1a04 120261ff", ErrorKind::Utf8, 7, "part.b"),
        ("0802 2a020801 12056162", ErrorKind::Malformed, 7, "text"),
        ("32030a01ff", ErrorKind::Utf8, 4, "counts.key"),
        ("22020180 0801", ErrorKind::Malformed, 3, "i32s"),
        ("0801 0f", ErrorKind::Malformed, 2, ""),
    ] {
        let error = parser.parse(&hex(record)).unwrap_err();
        assert_eq!((error.kind(), error.offset(), error.field_path()), (kind, Some(offset), path), "{record}");
    }
}

#[test]
fn strings_point_into_the_record() {
    let order = message_type(ORDERS.schema);
    let (mut parser, coupon) = (Parser::new(&order), order.field("coupon").unwrap());
    for (record, json) in records(ORDERS.bytes).into_iter().zip(ORDERS.json()) {
        match parser.parse(record).unwrap().get(&coupon) {
            Some(Value::String(text)) => {
                assert!(json["coupon"] == text && record.as_ptr_range().contains(&text.as_ptr()));
            }
            other => assert!(other.is_none() && json["coupon"].is_null()),
        }
    }
}
