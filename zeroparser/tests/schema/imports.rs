//! Imports that need not be given, and descriptor sets as tools save them.

use prost::Message;
use prost_types::FileDescriptorSet;
use zeroparser::SchemaErrorKind::{Invalid, Limit, NotFound};
use zeroparser::{CaptureWriter, Compression, Framing, JsonPrinter, Kind, Schema, TextPrinter};
use zeroparser_corpus::{EDITION, SHOP};

use crate::{assert_refused, compile, field, outline};

const ANNOTATED: &str = "import 'buf/validate/validate.proto'; import 'google/api/annotations.proto';
    import 'google/longrunning/operations.proto'; import 'google/protobuf/descriptor.proto';
    option (a.b).c = { d: [1, 2] e { f: '}' } };
    message Event {
      option (a.b) = -inf;
      repeated int64 ids = 1 [(buf.validate.field).required = true, json_name = 'all', (x) = { y: 1, z: 2 }];
      oneof kind { option (x) = 'a' 'b'; string name = 2 [(x) = 1]; }
    }";

#[test]
fn an_import_that_no_field_needs_may_be_absent() {
    let schema = compile(&format!(
        "syntax = 'proto3'; {ANNOTATED} extend google.protobuf.FieldOptions {{ buf.validate.Rule rule = 5000; }}
         service Events {{ rpc Get(Event) returns (google.longrunning.Operation) {{ option (google.api.http) = {{ get: '/' }}; }} }}"
    ));
    assert_eq!(field(&schema, "Event.ids").kind(), Kind::Int64);
    let saved = FileDescriptorSet::decode(&schema.to_descriptor_set()[..]).unwrap();
    assert_eq!(saved.file.last().unwrap().dependency, ["google/protobuf/descriptor.proto"]);
}

#[test]
#[cfg(unix)]
fn protoc_gets_editions_text_without_absent_imports_and_custom_options() {
    let Ok(kept) = std::env::var("KEPT_SOURCE") else {
        // The environment can't be changed safely beside other tests, so this one runs itself again.
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let protoc = folder.path().join("protoc");
        std::fs::write(&protoc, "#!/bin/sh\ncp \"$3/e.proto\" \"$KEPT_SOURCE\"\nexit 1\n").unwrap();
        std::fs::set_permissions(&protoc, std::fs::Permissions::from_mode(0o700)).unwrap();
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.arg("protoc_gets_editions").env("PROTOC", protoc).env("KEPT_SOURCE", folder.path().join("kept"));
        let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
        return assert!(report.contains("ok. 1 passed"), "{report}");
    };
    Schema::from_sources([("e.proto", format!("edition = '2023'; {ANNOTATED}"))]).unwrap_err();
    let text = std::fs::read_to_string(kept).unwrap();
    assert_eq!(text.lines().count(), ANNOTATED.lines().count());
    assert_eq!(
        text.split_whitespace().collect::<Vec<_>>().join(" "),
        "edition = '2023'; import 'google/protobuf/descriptor.proto'; message Event { \
         repeated int64 ids = 1 [ json_name = 'all' ]; oneof kind { string name = 2 ; } }"
    );
}

#[test]
fn a_type_from_an_absent_import_names_the_import() {
    let text =
        "import 'validate/validate.proto';\nimport 'acme/money.proto';\nmessage M { optional acme.Money m = 1; }";
    let load = || Schema::from_sources([("a.proto", text)]);
    assert_refused(load(), NotFound, "a.proto:2:8: import \"acme/money.proto\" was not found");
    assert_refused(load(), NotFound, "a.proto:3:22: type acme.Money is not defined");
}

#[test]
fn common_types_are_built_in_and_not_listed() {
    let text = "syntax = 'proto3'; import 'google/type/money.proto'; import 'google/rpc/status.proto';
        import 'confluent/meta.proto'; import 'confluent/types/decimal.proto'; import 'google/api/httpbody.proto';
        message Status { google.type.Money total = 1; google.rpc.Status status = 2; confluent.type.Decimal rate = 3; }";
    let schema = compile(text);
    assert_eq!(schema.message("Status").unwrap(), schema.sole_message().unwrap());
    let numbers = ["Money.nanos", "google.rpc.Status.details", "Decimal.scale", "HttpBody.data"];
    assert_eq!(numbers.map(|path| field(&schema, path).number()), [3, 3, 3, 2]);

    let mut set = FileDescriptorSet::decode(&schema.to_descriptor_set()[..]).unwrap();
    set.file.retain(|file| file.name() == "test.proto");
    assert_eq!(outline(&Schema::from_file_descriptor_set(&set).unwrap()), outline(&schema));
}

#[test]
fn a_given_copy_comes_before_the_built_in_file_but_a_namesake_does_not() {
    let main = ("main.proto", "import 'google/type/date.proto'; message Main { optional google.type.Date on = 1; }");
    let fields = |other| {
        Schema::from_sources([main, ("date.proto", other)]).unwrap().message("google.type.Date").unwrap().fields().len()
    };
    assert_eq!(fields("package google.type; message Date { optional int32 year = 1; }"), 1);
    assert_eq!(fields("package mine; message Date {}"), 3);
}

#[test]
fn a_binary_set_loads_whatever_the_length_of_its_first_file() {
    let mut set =
        FileDescriptorSet::decode(&compile("message M { optional int32 n = 1; }").to_descriptor_set()[..]).unwrap();
    let (folder, mut starts_like_json) = (tempfile::tempdir().unwrap(), false);
    for length in 1..200 {
        set.file[0].name = Some("a".repeat(length));
        let (path, bytes) = (folder.path().join("set"), set.encode_to_vec());
        starts_like_json |= bytes.starts_with(b"\n{");
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(field(&Schema::from_paths([&path], []).unwrap(), "M.n").number(), 1);
    }
    assert!(starts_like_json);
}

#[test]
fn a_descriptor_set_may_be_compressed_or_in_json_or_text_format() {
    let set = compile("import 'google/protobuf/descriptor.proto';").message("FileDescriptorSet").unwrap();
    let folder = tempfile::tempdir().unwrap();
    for files in [SHOP, EDITION] {
        let (mut json, mut text) = (Vec::new(), Vec::new());
        JsonPrinter::new(&set).print(files.descriptor_set, &mut json).unwrap();
        TextPrinter::new(&set).print(files.descriptor_set, &mut text).unwrap();
        let json = String::from_utf8(json).unwrap().replacen("[{", r#"[{"bufExtension":{"isImport":true},"#, 1);
        let expected = outline(&Schema::from_descriptor_set(files.descriptor_set).unwrap());
        for form in [files.descriptor_set, json.as_bytes(), &text] {
            for compression in [Compression::None, Compression::Gzip, Compression::Zstd] {
                let mut writer = CaptureWriter::new(Vec::new(), Framing::Single, compression).unwrap();
                writer.write_record(form).unwrap();
                let (path, bytes) = (folder.path().join("image"), writer.finish().unwrap());
                std::fs::write(&path, &bytes).unwrap();
                assert_eq!(outline(&Schema::from_paths([&path], []).unwrap()), expected);
                if form == files.descriptor_set {
                    assert_eq!(outline(&Schema::from_descriptor_set(&bytes).unwrap()), expected);
                }
            }
        }
    }
    assert_refused(Schema::from_descriptor_set(b"\x1f\x8b\x08\0\0"), Invalid, "doesn't decompress as gzip");
    let mut bomb = CaptureWriter::new(Vec::new(), Framing::Single, Compression::Zstd).unwrap();
    bomb.write_record(&b"\x0a\0".repeat(3 << 20)).unwrap();
    assert_refused(Schema::from_descriptor_set(&bomb.finish().unwrap()), Limit, "decompress it first");
}
