//! `.proto` text in memory.

use zeroparser::SchemaErrorKind::{Invalid, NotFound};
use zeroparser::{Kind, Schema};
use zeroparser_corpus::{EDITION, SCHEMAS, SHOP};

use crate::{assert_refused, compile, field, outline};

#[test]
fn text_gives_the_schema_that_protoc_does() {
    for files in SCHEMAS.iter().filter(|files| files.message != EDITION.message) {
        let expected = outline(&Schema::from_descriptor_set(files.descriptor_set).unwrap());
        let schema = compile(files.source);
        assert_eq!(outline(&schema), expected);
        assert_eq!(outline(&Schema::from_descriptor_set(&schema.to_descriptor_set()).unwrap()), expected);
    }
}

#[test]
fn byte_order_mark_line_ends_and_latin_1_change_nothing() {
    let crlf = SHOP.source.replace('\n', "\r\n\r\n");
    let messy = [b"\xef\xbb\xbf// caf\xe9\r\n/* import \"no.proto\"; \xff */", crlf.as_bytes()].concat();
    assert_eq!(outline(&Schema::from_sources([("shop.proto", messy)]).unwrap()), outline(&compile(SHOP.source)));
    let cr = format!("// A comment.\n{}", SHOP.source).replace('\n', "\r");
    assert_eq!(outline(&compile(&cr)), outline(&compile(SHOP.source)));
}

#[test]
fn defaults_are_held_as_on_the_wire() {
    let schema = compile(
        r#"enum E { A = -2; B = 5; }
        message M {
          optional sint32 zigzag = 1 [default = -3];
          optional int32 negative = 2 [default = -0x10];
          optional sfixed32 fixed = 3 [default = -1];
          optional float low = 4 [default = -inf];
          optional double half = 5 [default = .5];
          optional bool yes = 6 [default = true];
          optional E first = 7;
          optional E named = 8 [default = B];
          optional uint64 most = 9 [default = 18446744073709551615];
          optional bytes raw = 10 [default = "\0\xff\n\\'\"z"];
          optional string text = 11 [default = "a\\n\303\251"];
        }"#,
    );
    let bits: Vec<_> = schema.message("M").unwrap().fields().take(9).map(|field| field.default_bits()).collect();
    assert_eq!(bits, [5, -16_i64 as u64, 0xffff_ffff, 0xff80_0000, 0x3fe0 << 48, 1, -2_i64 as u64, 5, u64::MAX]);
    assert_eq!(field(&schema, "M.raw").default_bytes(), b"\0\xff\n\\'\"z");
    assert_eq!(field(&schema, "M.text").default_bytes(), "a\\né".as_bytes());
}

#[test]
fn names_may_differ_only_in_case_and_underscores() {
    let schema = compile(
        "syntax = 'proto3'; message M { string username = 1; optional int32 user_name = 2; map<int32, M> USERNAME = 3; }",
    );
    assert_eq!(["M.username", "M.user_name", "M.USERNAME"].map(|name| field(&schema, name).number()), [1, 2, 3]);
    let twice = "syntax = 'proto3'; message M { string a = 1; string a = 2; }";
    assert_refused(Schema::from_sources([("a.proto", twice)]), Invalid, "M.a: the name is used twice");
}

#[test]
fn a_lone_extension_number_may_have_options() {
    let schema = compile(
        "message M { extensions 5 [verification = UNVERIFIED]; extensions 6 to 7, 9[verification = UNVERIFIED];
           extensions 10 to max [verification = UNVERIFIED]; optional int32 extensions = 1 [default = 2]; }
         extend M { optional int32 five = 5; optional int32 nine = 9; }",
    );
    let numbers: Vec<_> = schema.message("M").unwrap().fields().map(|field| field.number()).collect();
    assert_eq!(numbers, [1, 5, 9]);
}

#[test]
fn faults_are_placed_by_file_line_and_column() {
    let load = |text| Schema::from_sources([("dir/a.proto", text)]);
    assert_refused(load("syntax = 'proto3';\nmessage M {\n  int32 a 1;\n}"), Invalid, "dir/a.proto:3:11:");
    assert_refused(load("syntax = 'proto3';\nmessage M {\n  Nope a = 1;\n}"), Invalid, "dir/a.proto:3:3:");
    assert_refused(load("message M {\n  optional int32 a = 1;\n"), Invalid, "dir/a.proto:2:24: expected");
    assert_refused(
        load("\n\nimport 'b.proto'; message M { optional B b = 1; }"),
        NotFound,
        "dir/a.proto:3:8: import \"b.proto\" was not found",
    );
    assert_refused(load("import '../b.proto';"), Invalid, "dir/a.proto:1:8:");
}

#[test]
fn import_cycles_are_spelled_out() {
    let sources =
        [("a.proto", "import 'b.proto';"), ("b.proto", "import 'c.proto';"), ("c.proto", "import public 'b.proto';")];
    assert_refused(Schema::from_sources(sources), Invalid, "import cycle: b.proto -> c.proto -> b.proto");
    assert_refused(Schema::from_sources([("a.proto", "import 'a.proto';")]), Invalid, "a.proto -> a.proto");
}

#[test]
fn an_import_finds_a_source_that_lost_its_folder() {
    let main = ("main.proto", "import 'acme/v1/part.proto'; message Main { optional Part part = 1; }");
    let schema = Schema::from_sources([main, ("part.proto", "message Part {}")]).unwrap();
    assert_eq!(field(&schema, "Main.part").kind(), Kind::Message);
    let twins = [main, ("x/part.proto", "message Part {}"), ("y/part.proto", "message Other {}")];
    assert_refused(Schema::from_sources(twins), NotFound, "acme/v1/part.proto");
}

#[test]
fn deep_text_takes_no_stack() {
    let (open, close) = ("a {".repeat(50_000), "}".repeat(50_000));
    let option = format!(
        "import 'google/protobuf/descriptor.proto'; message M {{ optional M a = 1; }}
         extend google.protobuf.FileOptions {{ optional M deep = 5000; }} option (deep) = {{ {open} {close} }};"
    );
    assert_eq!(outline(&compile(&option)).len(), 1);
    for opening in
        ["message M {", "optional group G = 1 {", "oneof o { group G = 1 {", "extend M { optional group G = 1 {"]
    {
        let text = format!("message M {{ {}", opening.repeat(50_000));
        assert_refused(Schema::from_sources([("a.proto", text)]), Invalid, "a.proto:1:");
    }
    let chain = (0..2000).map(|i| (format!("{i}.proto"), format!("import '{}.proto';", i + 1)));
    let schema = Schema::from_sources(chain.chain([("2000.proto".into(), "message Last {}".into())])).unwrap();
    assert_eq!(schema.sole_message().unwrap().name(), "Last");
}

#[test]
fn damaged_text_is_refused_or_loaded_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for files in SCHEMAS.iter().filter(|files| files.message != EDITION.message) {
        let words: Vec<_> = files.source.split_inclusive([' ', ';', '\n']).collect();
        for _ in 0..40 {
            let mut damaged = words.clone();
            damaged[random.usize(..words.len())] = words[random.usize(..words.len())];
            refused += usize::from(Schema::from_sources([("a.proto", damaged.concat())]).is_err());
        }
    }
    assert!((1..240).contains(&refused), "{refused}");
}

#[test]
fn editions_without_protoc_say_how_to_make_a_descriptor_set() {
    const ABSENT: &str = "no-such-protoc";
    if std::env::var("PROTOC").as_deref() == Ok(ABSENT) {
        let result = Schema::from_sources([("e.proto", EDITION.source)]);
        return assert_refused(
            result,
            zeroparser::SchemaErrorKind::Io,
            "protoc --include_imports -o schema.binpb e.proto",
        );
    }
    // The environment can't be changed safely beside other tests, so this one runs itself again.
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.arg("editions_without_protoc").env("PROTOC", ABSENT).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}
