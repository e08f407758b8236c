//! Text format in both directions. The conformance suite covers the spelling of each scalar.

use std::sync::LazyLock;

use zeroparser::internal::write_message;
use zeroparser::{
    DocumentFormat, DocumentReader, Error, ErrorKind, MessageType, Parser, Schema, TextParser, TextPrinter,
};
use zeroparser_corpus::{Generator, SCHEMAS, cases};

static ITEM: LazyLock<MessageType> = LazyLock::new(|| {
    let source = "package shop; import 'google/protobuf/any.proto';
        enum Size { SMALL = 0; LARGE = 1; }
        message Item {
          optional int32 id = 1; optional string name = 2; repeated sint32 marks = 3 [packed = true];
          optional Size size = 4; map<int32, Size> sizes = 5; optional Item part = 6;
          optional group Note = 7 { required bytes raw = 1; }
          oneof price { float low = 8; double high = 9; }
          optional google.protobuf.Any extra = 10;
          extensions 100 to 110; reserved 'old';
        }
        extend Item { optional bool gift = 100; }";
    Schema::from_sources([("shop.proto", source)]).unwrap().message("Item").unwrap()
});

fn print(mut printer: TextPrinter, wire: &[u8]) -> String {
    let mut text = Vec::new();
    printer.print(wire, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn parse(message: &MessageType, text: &str) -> Result<Vec<u8>, Error> {
    let mut out = b"kept".to_vec();
    let result = TextParser::new(message).parse(text.as_bytes(), &mut out);
    assert!(out.starts_with(b"kept") && (result.is_ok() || out.len() == 4));
    result.map(|()| out.split_off(4))
}

#[test]
fn a_message_has_the_text_and_the_bytes_that_googles_runtime_gives_it() {
    let text = r#"id: -1
name: "a\"\n"
marks: -1
marks: 2
size: LARGE
sizes {
  key: -3
  value: SMALL
}
sizes {
  key: 2
  value: LARGE
}
Note {
  raw: "\303\251\000"
}
low: 0.1
extra {
  [type.googleapis.com/shop.Item] {
    high: -inf
  }
}
[shop.gift]: true
"#;
    let wire = b"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x12\x03a\"\n\x1a\x02\x01\x04\x20\x01\
        \x2a\x0d\x08\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01\x10\x00\x2a\x04\x08\x02\x10\x01\x3b\x0a\x03\xc3\xa9\x00\x3c\
        \x45\xcd\xcc\xcc\x3d\x52\x2a\x0a\x1dtype.googleapis.com/shop.Item\x12\x09\x49\0\0\0\0\0\0\xf0\xff\xa0\x06\x01";
    assert_eq!(print(TextPrinter::new(&ITEM), wire), text);
    assert_eq!(parse(&ITEM, text).unwrap(), wire);
    let by_hand =
        "\u{feff}[ shop . gift ]: t; marks: [-1] # a comment\r old: { a: [1, 'b'] } low: .1f, name: 'a\"' \"\\n\"
        extra < [type.googleapis.com/shop.Item]: { high: -Infinity } > note: { raw: '\\u00e9\\0' } id: - 0x1
        sizes: [{key: -3 value: 0}, {value: LARGE key: 02}] marks: 2 size: 1";
    assert_eq!(parse(&ITEM, by_hand).unwrap(), wire);
}

#[test]
fn unknown_fields_come_back_with_their_wire_types() {
    let wire = b"\x08\x01\x0d\x07\0\0\0\x20\x09\x59\x01\0\0\0\0\0\0\0\x62\x02\x08\x05\x6b\x08\x05\x6c\x72\x03\x08\x80\x00\x7a\x02hi";
    let text = "id: 1\n1: 0x00000007\n4: 9\n11: 0x0000000000000001\n12 {\n  1: 5\n}\n13 <\n  1: 5\n>\n\
                14: \"\\010\\200\\000\"\n15: \"hi\"\n";
    assert_eq!(print(TextPrinter::new(&ITEM), wire), text);
    assert_eq!(parse(&ITEM, text).unwrap(), wire);
    assert_eq!(print(TextPrinter::new(&ITEM).with_ignore_unknown(true), wire), "id: 1\n");
}

#[test]
fn a_number_stands_in_for_a_required_field_only_with_a_value_of_that_field() {
    let source = "enum E { A = 1; } message M { required E e = 1; }";
    let message = Schema::from_sources([("a.proto", source)]).unwrap().sole_message().unwrap();
    assert_eq!(parse(&message, "1: 1").unwrap(), b"\x08\x01");
    for text in ["1: 2", "1: 'a'"] {
        assert_eq!(parse(&message, text).unwrap_err().kind(), ErrorKind::MissingRequired);
    }
}

#[test]
fn a_string_keeps_its_bytes_and_cannot_drive_a_terminal() {
    let wire = b"\x12\x09\xc3\xa9\xff\x1b\xe2\x80\xae\xc2\x9b";
    let text = print(TextPrinter::new(&ITEM), wire);
    assert_eq!(text, "name: \"é\\377\\033\\342\\200\\256\\302\\233\"\n");
    assert_eq!(parse(&ITEM, &text).unwrap(), wire);
}

#[test]
fn a_float_survives_being_read_as_a_double_first() {
    let wire = [&[0x45][..], &7.038531e-26_f32.to_le_bytes()].concat();
    assert_eq!(parse(&ITEM, &print(TextPrinter::new(&ITEM), &wire)).unwrap(), wire);
}

#[test]
fn faults_have_a_place_and_a_cause() {
    let faults = [
        ("id: 1 id: 2", "byte 6, field id: the field is given twice"),
        ("high: 1 low: 2", "byte 8, field low: oneof price already has high"),
        ("part { nmae: 'a' }", "byte 7, field part: shop.Item has no field \"nmae\"; did you mean name"),
        ("part { id: 2147483648 }", "byte 11, field part.id: expected a number that fits int32"),
        ("part { id: 1", "byte 12, field part: expected \"}\", found the end of the text"),
        ("id: [1]", "byte 4, field id: the field is not repeated"),
        ("size: 7", "byte 6, field size: shop.Size has no value \"7\""),
        ("Note {}", "byte 6, field note.raw: the required field is missing"),
        ("name: 'a\nb'", "byte 6, field name: the string doesn't end on its line"),
        ("20: 0x1f", "byte 4, field 20: expected an integer, 0x and 8 or 16 hex digits"),
        ("6: '\\377'", "byte 0, field part: as field 6 of shop.Item, the message ends inside a tag"),
        ("extra { [a/shop.Nope] {} }", "byte 8, field extra: an Any holds \"shop.Nope\""),
        ("extra { type_url: 'a' [a/shop.Item] {} }", "byte 22, field extra.type_url: the field is given twice"),
    ];
    for (text, expected) in faults {
        let error = parse(&ITEM, text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
}

#[test]
fn what_the_schema_lacks_can_be_skipped() {
    let (text, mut wire) = (b"[a.b] { c: 1 } size: HUGE sizes { key: 1 value: HUGE } new: -inf id: 1", Vec::new());
    TextParser::new(&ITEM).with_ignore_unknown(true).parse(text, &mut wire).unwrap();
    assert_eq!(wire, b"\x08\x01");
}

#[test]
fn nesting_stops_at_the_limit_and_fits_the_stack() {
    for opening in ["part {", "20 {", "20 <", "old {"] {
        let nested = |levels| opening.repeat(levels) + &if opening == "20 <" { ">" } else { "}" }.repeat(levels);
        let (parser, mut wire) = (TextParser::new(&ITEM).with_max_depth(500), Vec::new());
        assert_eq!(parser.parse(nested(501).as_bytes(), &mut wire).unwrap_err().kind(), ErrorKind::Limit);
        parser.parse(nested(500).as_bytes(), &mut wire).unwrap();
        let (text, mut again) = (print(TextPrinter::new(&ITEM).with_max_depth(500), &wire), Vec::new());
        parser.parse(text.as_bytes(), &mut again).unwrap();
        assert_eq!(again, wire);
    }
}

/// The records of a file, or `None` for one that is bad.
fn records(text: &str) -> Vec<Option<Vec<u8>>> {
    let (mut reader, mut records) = (DocumentReader::new(&ITEM, text.as_bytes()), Vec::new());
    while let Some(document) = reader.next_document().unwrap() {
        assert_eq!(document.format(), DocumentFormat::Text, "{text}");
        records.push(parse(&ITEM, str::from_utf8(document.text().unwrap()).unwrap()).ok());
    }
    records
}

#[test]
fn many_records_stay_many() {
    let wires: [&[u8]; 5] = [b"", b"\x1a\x01\x02", b"\x1a\x01\x04", b"", b""];
    let (mut printer, mut text) = (TextPrinter::new(&ITEM).with_separators(true), Vec::new());
    for wire in wires {
        printer.print(b"\xff", &mut text).unwrap_err();
        printer.print(wire, &mut text).unwrap();
    }
    let text = String::from_utf8(text).unwrap();
    assert_eq!(text, "# empty\n---\nmarks: 1\n---\nmarks: 2\n---\n# empty\n---\n# empty\n");
    for saved in [text.replace('\n', "\r"), text.replace('\n', " \r\n\r\n"), format!("\u{feff}# Items\n---\n{text}---")]
    {
        assert_eq!(records(&saved), wires.map(|wire| Some(wire.to_vec())), "{saved:?}");
    }
    assert_eq!(records("part {\n---\n[shop.gift]: true"), [None, Some(b"\xa0\x06\x01".into())]);
    assert_eq!(records("[shop.gift]: true\n"), [Some(b"\xa0\x06\x01".into())]);
    assert_eq!(records("# proto-message: shop.Item\n"), [Some(Vec::new())]);
}

#[test]
fn whatever_is_valid_prints_as_its_canonical_form_does_and_reads_back() {
    let mut read_back = 0;
    for files in SCHEMAS {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let edge_cases = cases()
            .iter()
            .filter(|case| case.schema.message == files.message)
            .map(|case| case.record.clone())
            .collect::<Vec<_>>();
        let generated = Generator::new(files.descriptor_set, files.message, 1).records(150, 0.2);
        let (mut parser, new) = (Parser::new(&message), || TextPrinter::new(&message));
        for record in edge_cases.into_iter().chain(generated) {
            let Ok(parsed) = parser.parse(&record) else {
                assert!(new().print(&record, &mut Vec::new()).is_err());
                continue;
            };
            let (text, mut canonical) = (print(new(), &record), Vec::new());
            write_message(parsed, &mut canonical);
            assert_eq!(print(new(), &canonical), text);
            match parse(&message, &print(new().with_emit_defaults(true).with_enum_numbers(true), &record)) {
                Ok(wire) => assert_eq!(print(new(), &wire), text),
                Err(error) => assert_eq!(error.kind(), ErrorKind::MissingRequired, "{error}: {text}"),
            }
            read_back += usize::from(parse(&message, &text).is_ok());
        }
    }
    assert!(read_back > 500, "{read_back}");
}
