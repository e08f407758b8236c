//! Single values, byte for byte.

use zeroparser::{JsonParser, Schema};
use zeroparser_corpus::{CLOSED, LEGACY};

use crate::{EDGE, hex, message_of, parse, print};

/// Canonical JSON for `edge.Open`, with the bytes that Google's runtime makes of it.
const CANONICAL: &[(&str, &str)] = &[
    (r#"{"i32":-2147483648,"u64":"18446744073709551615"}"#, "0880808080f8ffffffff0170ffffffffffffffffff01"),
    (r#"{"i64":"-9223372036854775808","u32":4294967295,"s32":-1}"#, "8001808080808080808080018801ffffffff0f900101"),
    (r#"{"s64":"9007199254740993","sf32":-2,"sf64":"-3"}"#, "98018280808080808020b501feffffffb901fdffffffffffffff"),
    (r#"{"real":0.1,"precise":0.1}"#, "c501cdcccc3dc9019a9999999999b93f"),
    (r#"{"real":"NaN","precise":"-Infinity"}"#, "c5010000c07fc901000000000000f0ff"),
    (
        r#"{"real":16777216,"precises":[-0.0,5e-324,1,1.5]}"#,
        "c5010000804bea012000000000000000800100000000000000000000000000f03f000000000000f83f",
    ),
    (r#"{"text":"a\"\\\n\u0000é😀","blob":"+/8="}"#, "120b61225c0a00c3a9f09f9880d20102fbff"),
    (r#"{"color":"NEGATIVE","maybe":0,"colors":["RED",7]}"#, "50ffffffffffffffffff015800fa01020107"),
    (r#"{"counts":{"":0},"byFlag":{"false":{}},"byNumber":{"-1":"RED"}}"#, "32040a0010008a02040800120092020408011001"),
    (r#"{"at":"0001-01-01T00:00:00Z"}"#, "620b088092b8c398feffffff01"),
    (r#"{"at":"9999-12-31T23:59:59.999999999Z"}"#, "620d08ff82d1ffaf0710ff93ebdc03"),
    (
        r#"{"ats":["1969-12-31T23:59:59.500Z","2000-02-29T00:00:00.000001Z"]}"#,
        "c2bb011108ffffffffffffffffff011080cab5ee01c2bb0109088098ecc50310e807",
    ),
    (
        r#"{"ats":["1900-03-01T00:00:00Z","2024-12-31T12:00:00Z"]}"#,
        "c2bb010b0880948de5f7ffffffff01c2bb010608c0b9cfbb06",
    ),
    (r#"{"took":"-0.000000001s"}"#, "aa020b10ffffffffffffffffff01"),
    (r#"{"took":"315576000000.250s"}"#, "aa020c0880bcaece97091080e59a77"),
    (r#"{"boxed":0,"boxes":["","a"],"nothing":{}}"#, "b20200ba0200ba02030a0161ca0200"),
    (
        r#"{"extra":{"k":[null,1,"s",true,{},[]]}}"#,
        "c202290a270a016b122232200a0208000a0911000000000000f03f0a031a01730a0220010a022a000a023200",
    ),
    (r#"{"anything":{}}"#, "da0200"),
    (r#"{"anything":{"@type":"t/edge.Open","i32":1}}"#, "da02110a0b742f656467652e4f70656e12020801"),
    (
        r#"{"anything":{"@type":"t/google.protobuf.Duration","value":"1s"}}"#,
        "da02200a1a742f676f6f676c652e70726f746f6275662e4475726174696f6e12020801",
    ),
];

/// Other spellings that it accepts.
const ACCEPTED: &[(&str, &str)] = &[
    (r#"{"u64":18446744073709551615,"i32":"1","one_int":1e3}"#, "080138e80770ffffffffffffffffff01"),
    (r#"{"i32":0,"text":"","i32s":[],"part":null,"counts":null}"#, ""),
    (r#"{"oneInt":null,"oneText":"\ud83d\ude00"}"#, "4204f09f9880"),
    (r#"{"real":"1.5","precise":"-1e-3","color":"CRIMSON"}"#, "5001c5010000c03fc901fca9f1d24d6250bf"),
    (r#"{"byFlag":{"tr\u0075e":{}}}"#, "8a020408011200"),
    (r#"{"blob":"-_8"}"#, "d20102fbff"),
    (r#"{"at":"1970-01-01T05:30:00.1+05:30"}"#, "62051080c2d72f"),
    (r#"{"anything":{"\u0069\u00332":1,"@type":"t/edge.Open"}}"#, "da02110a0b742f656467652e4f70656e12020801"),
];

#[test]
fn canonical_text_and_bytes_give_each_other() {
    for (json, wire) in CANONICAL {
        assert_eq!(parse(&EDGE, json).unwrap(), hex(wire), "{json}");
        assert_eq!(print(&EDGE, &hex(wire)).unwrap(), *json);
    }
}

#[test]
fn other_spellings_give_googles_bytes() {
    for (json, wire) in ACCEPTED {
        assert_eq!(parse(&EDGE, json).unwrap(), hex(wire), "{json}");
        assert_eq!(parse(&EDGE, &format!("\u{feff} {json}\r\n")).unwrap(), hex(wire), "{json}");
    }
}

#[test]
fn integers_never_pass_through_a_float() {
    for text in ["9007199254740993.0", "9.007199254740993e15", "\"90071992547409930E-1\"", "0.09007199254740993e+17"] {
        let wire = parse(&EDGE, &format!(r#"{{"i64":{text}}}"#)).unwrap();
        assert_eq!(print(&EDGE, &wire).unwrap(), r#"{"i64":"9007199254740993"}"#);
    }
}

#[test]
fn every_month_of_four_centuries_has_its_dates() {
    let timestamp = EDGE.schema().message("Timestamp").unwrap();
    // `date -u -d 1801-01-01 +%s`
    let mut seconds = -5_333_126_400_i64;
    for year in 1801..=2200 {
        let february = 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year == 2000));
        for (month, days) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            for day in [1, days] {
                let json = format!("\"{year}-{month:02}-{day:02}T00:00:00Z\"");
                let wire = prost::Message::encode_to_vec(&(seconds + (day - 1) * 86_400));
                assert_eq!((print(&timestamp, &wire).unwrap(), parse(&timestamp, &json).unwrap()), (json, wire));
            }
            seconds += days * 86_400;
        }
    }
}

#[test]
fn what_a_terminal_would_act_on_is_escaped() {
    let json = r#"{"text":"\u001b[2J\u007f\u0080\u009b¡\u2028\u202e€"}"#;
    assert_eq!(print(&EDGE, &parse(&EDGE, json).unwrap()).unwrap(), json);
}

#[test]
fn groups_extensions_and_message_sets_take_their_wire_forms() {
    let json = r#"{"block":{"a":1},"id":2,"[edge.Note.answer]":3}"#;
    assert_eq!(parse(&message_of(CLOSED), json).unwrap(), hex("330801344802b00603"));
    let json = r#"{"bag":{"[edge.Label.label]":{"text":"a"}}}"#;
    assert_eq!(parse(&message_of(LEGACY), json).unwrap(), hex("12090b100a1a030a01610c"));
}

#[test]
fn an_any_may_hold_a_well_known_type_that_is_not_imported() {
    let json = r#"{"anything":{"@type":"t/google.protobuf.FieldMask","value":"aB,c.d"}}"#;
    let wire = parse(&EDGE, json).unwrap();
    assert!(wire.ends_with(b"\x0a\x03a_b\x0a\x03c.d"));
    assert_eq!(print(&EDGE, &wire).unwrap(), json);
}

#[test]
fn fields_that_share_a_json_name_keep_their_own() {
    let text = "message M { optional int32 a_b = 1; optional int32 aB = 2; optional int32 c = 3 [json_name = 'see']; }";
    let message = Schema::from_sources([("m.proto", text)]).unwrap().sole_message().unwrap();
    let (json, wire) = (r#"{"a_b":1,"aB":2,"see":3}"#, hex("080110021803"));
    assert_eq!((print(&message, &wire).unwrap().as_str(), parse(&message, json).unwrap()), (json, wire));
}

#[test]
fn unknown_keys_and_enum_names_are_skipped_on_request() {
    let json = br#"{"x":[{}],"color":"X","colors":["X","RED"],"byNumber":{"1":"X"},"i32":1}"#;
    let mut wire = Vec::new();
    JsonParser::new(&EDGE).with_ignore_unknown(true).parse(json, &mut wire).unwrap();
    assert_eq!(wire, hex("0801fa010101"));
}
