//! The printer's options, and its two ways out.

use zeroparser::{JsonPrinter, MessageType, Schema};

fn item() -> MessageType {
    let source = format!(
        "syntax = 'proto3'; enum Size {{ SMALL = 0; {} = 1; }}
         message Item {{ int64 unit_price = 1; Size size = 2; repeated Size sizes = 3; map<string, Size> by_name = 4;
           optional int32 stock = 5; Item part = 6; google.protobuf.Duration wait = 7; }}
         import 'google/protobuf/duration.proto';",
        "X".repeat(500)
    );
    Schema::from_sources([("a.proto", source)]).unwrap().sole_message().unwrap()
}

#[test]
fn options_give_what_googles_printer_does_with_them() {
    let print = |mut printer: JsonPrinter, wire: &[u8]| {
        let mut json = Vec::new();
        printer.print(wire, &mut json).unwrap();
        String::from_utf8(json).unwrap()
    };
    let new = || JsonPrinter::new(&item());
    assert_eq!(print(new().with_declared_names(true), b"\x08\x05"), r#"{"unit_price":"5"}"#);
    assert_eq!(print(new().with_enum_numbers(true), b"\x10\x01\x1a\x02\x00\x01"), r#"{"size":1,"sizes":[0,1]}"#);
    assert_eq!(
        print(new().with_emit_defaults(true), b""),
        r#"{"unitPrice":"0","size":"SMALL","sizes":[],"byName":{}}"#
    );
}

#[test]
fn text_far_longer_than_its_record_is_written_whole_or_not_at_all() {
    let wire = zeroparser_corpus::wire::bytes_field(3, vec![1; 40_000]);
    let (mut printer, mut written) = (JsonPrinter::new(&item()), Vec::new());
    let with_bad_duration = [&wire[..], b"\x3a\x06\x10\xff\xff\xff\xff\x07"].concat();
    assert!(printer.print_to(&with_bad_duration, &mut written).unwrap().is_err());
    assert!(written.is_empty());
    printer.print_to(&wire, &mut written).unwrap().unwrap();
    let names = vec![format!("\"{}\"", "X".repeat(500)); 40_000].join(",");
    assert!(written == format!("{{\"sizes\":[{names}]}}").as_bytes());
}
