//! The built-in compiler against protoc's verdicts.

use zeroparser::Schema;
use zeroparser::SchemaErrorKind::{Invalid, Limit};

use crate::{assert_refused, compile, field};

/// protoc accepts each, and gives `M.a` the number 1.
const ACCEPTED: [&str; 11] = [
    "import 'google/protobuf/descriptor.proto'; extend google.protobuf.FieldOptions { optional double low = 5000; }
     message M { optional double a = 1 [(low) = -inf]; optional double b = 2 [(low) = 99999999999999999999999]; }",
    "message M { optional double a = 1 [default = -99999999999999999999999]; }",
    "message M { optional int32 a = 1; reserved '_b', 'not a name'; reserved 5 to 2147483646; }",
    "syntax = 'proto3'; message M { optional int32 a = 1; int32 _a = 2; }",
    "syntax = 'proto3'; message map {} message M { map a = 1; oneof o { map b = 2; } map<int32, map> c = 3; }",
    "message M { optional map a = 1; } message map { optional int32 map = 1; } enum E { map_ = 0; }",
    "message Set { option message_set_wire_format = true; extensions 4 to 2147483646; }
     message M { optional int32 a = 1; extend Set { optional M item = 1000000000; } }",
    "import 'google/' /* a gap */ 'protobuf/any.proto'; message M { optional google.protobuf.Any a = 1; }",
    "import 'google/protobuf/descriptor.proto'; message M { optional google.protobuf.FeatureSet a = 1; }",
    "import 'google/protobuf/cpp_features.proto'; message M { optional int32 a = 1; }",
    "option java_package = '\\ud83d\\ude00'; message M { optional int32 a = 1; }",
];

#[test]
fn odd_text_that_protoc_accepts_loads() {
    for text in ACCEPTED {
        assert_eq!(field(&compile(text), "M.a").number(), 1, "{text}");
    }
}

#[test]
fn a_default_may_have_a_pair_of_surrogates() {
    let schema = compile(r"message M { optional string a = 1 [default = '\ud83d\ude00\u00e9\u00e9\\ud83d']; }");
    assert_eq!(field(&schema, "M.a").default_bytes(), "\u{1f600}éé\\ud83d".as_bytes());
}

#[test]
fn text_that_protoc_refuses_is_refused_at_its_place() {
    let refused = [
        ("message M { optional int32 a = 1; optional int32 b = 1; }", "1:35: M.b: the number 1 is used twice"),
        ("message M { reserved 1 to 9, 2 to 3; optional int32 a = 5; }", "1:38: M.a: the number 5 is reserved"),
        ("message M { reserved '_a';\noptional int32 _a = 5; }", "2:1: M._a: the name is reserved"),
        ("message M { optional int32 a = 19000; }", "1:13: M.a: the number 19000 is reserved"),
        ("message M { optional string a = 1 [packed = true]; }", "1:13: a: only a repeated number"),
        ("message M {} enum M { A = 0; }", "1:14: M: it is already defined in a.proto"),
        ("message M { extensions 5; } extend M { optional int32 x = 6; }", "1:40: x: its number is not one"),
        (
            "message M { extensions 5 to max; } extend M { optional M x = 1000000000; }",
            "1:47: x: its number is not one",
        ),
        ("enum E { A = 0; B = 0; }", "1:17: E.B: the number 0 is used twice"),
        ("syntax = 'proto3'; enum E { A = 1; }", "1:20: E: in proto3 an enum's first value must be 0"),
        ("message A { message B {} } message M { message A {} optional A.B b = 1; }", "1:62: type A.B is not defined"),
        ("option (a) = { b: 1 } message M {}", "1:23: expected"),
    ];
    for (text, words) in refused {
        assert_refused(Schema::from_sources([("a.proto", text)]), Invalid, &format!("a.proto:{words}"));
    }
}

#[test]
fn a_name_means_the_innermost_type_that_the_file_imports() {
    let sources = |import: &str, public: &str| {
        Schema::from_sources([
            ("main.proto", format!("package a.b; import 'outer.proto'; {import} message M {{ optional T t = 1; }}")),
            ("outer.proto", format!("package a; import {public} 'inner.proto'; message T {{}}")),
            ("inner.proto", "package a.b; message T {}".into()),
        ])
    };
    let meant = |import, public| field(&sources(import, public).unwrap(), "M.t").message_type().unwrap();
    assert_eq!(meant("", "").full_name(), "a.T");
    assert_eq!(meant("", "public").full_name(), "a.b.T");
    assert_eq!(meant("import 'inner.proto';", "").full_name(), "a.b.T");
    let unimported = [("a.proto", "message M { optional T t = 1; }"), ("b.proto", "message T {}")];
    assert_refused(
        Schema::from_sources(unimported),
        Invalid,
        "type T is in \"b.proto\", which this file doesn't import",
    );
}

#[test]
fn a_name_that_every_definition_would_repeat_is_limited() {
    let long = ["a"; 600].join(".");
    for text in [format!("package {long};"), format!("extend {long} {{ optional int32 a = 1; }}")] {
        assert_refused(Schema::from_sources([("a.proto", text)]), Limit, "a.proto:1:");
    }
}
