//! `--target-schema`. The bridge's tests cover the conversions.

use std::fs;

use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use zeroparser_corpus::wire::{bytes_field, delimited, number_field};

use crate::Folder;

const CONVERT: &str = "convert in.pb -s in.proto --framing varint";

fn readings() -> Folder {
    let folder = Folder::new();
    let table = r#"{"columns": [
        {"name": "Level", "type_name": "BYTE", "nullable": false, "position": 0},
        {"name": "day", "type_name": "DATE", "position": 1},
        {"name": "site", "type_name": "STRING", "position": 4}]}"#;
    fs::write(folder.path("table.json"), format!("\u{feff}\r\n{table}")).unwrap();
    let proto = "syntax = 'proto3'; message Reading { int64 level = 1; int32 day = 2; string note = 3; }";
    fs::write(folder.path("in.proto"), proto).unwrap();
    let records = [[number_field(2, 1), bytes_field(3, "n")].concat(), number_field(1, 300), number_field(1, 7)];
    fs::write(folder.path("in.pb"), delimited(records)).unwrap();
    folder
}

#[test]
fn every_kind_of_file_gives_the_table() {
    let folder = readings();
    for stored in ["t.parquet", "t.arrow", "t.arrows"] {
        folder.succeed(&format!("{CONVERT} --target-schema table.json --on-error skip -o {stored}"));
    }
    for table in ["table.json", "t.parquet", "t.arrow", "t.arrows"] {
        let said = folder.succeed(&format!("{CONVERT} --target-schema {table} --on-error skip -o out.csv"));
        assert_eq!(
            fs::read_to_string(folder.path("out.csv")).unwrap(),
            "Level,day,site\n0,1970-01-02,\n7,1970-01-01,\n"
        );
        assert_eq!((said.matches(": note\n").count(), said.matches(": site\n").count()), (1, 1), "{said}");
    }
    let said = folder.fail(1, &format!("{CONVERT} --target-schema table.json -o out.csv"));
    assert!(said.contains("record 1") && said.contains(r#"300 doesn't fit column "Level""#), "{said}");
    folder.fail(2, &format!("{CONVERT} --target-schema t.parquet --on-error skip -o t.parquet"));
}

#[test]
fn parquet_holds_dates_and_times_in_units_that_it_has() {
    let folder = readings();
    let table = Schema::new(vec![
        Field::new("level", DataType::Time32(TimeUnit::Second), true),
        Field::new("day", DataType::Date64, true),
    ]);
    let stream = StreamWriter::try_new(Vec::new(), &table).unwrap().into_inner().unwrap();
    fs::write(folder.path("t.arrows"), stream).unwrap();
    folder.succeed(&format!("{CONVERT} --target-schema t.arrows -o t.parquet"));
    let shown = folder.run(0, "schema --target-schema t.parquet").stdout;
    assert_eq!(String::from_utf8(shown).unwrap(), "level: Time32(ms)\nday: Date32\n");
}

#[test]
fn a_table_that_cannot_be_read_is_a_wrong_call() {
    let folder = readings();
    for content in [&b""[..], b"{", b"{}", b"PAR1", b"ARROW1\0\0", b"\xff\xff\xff\xff\x08\0\0\0", b"id,name\n"] {
        fs::write(folder.path("bad"), content).unwrap();
        let said = folder.fail(2, &format!("{CONVERT} --target-schema bad -o out.csv"));
        assert!(said.starts_with("error: --target-schema bad: "), "{said}");
    }
}

#[test]
fn schema_shows_the_table_or_its_proto_file() {
    let folder = readings();
    let shown =
        |flags| String::from_utf8(folder.run(0, &format!("schema --target-schema table.json {flags}")).stdout).unwrap();
    assert_eq!(shown(""), "Level: Int8 not null\nday: Date32\nsite: LargeUtf8\n");
    assert_eq!(shown("-s in.proto"), shown(""));
    let expected = "syntax = \"proto2\";

message Reading {
  required int32 Level = 1;
  optional int32 day = 2;  // days since 1970-01-01
  optional string site = 5;
}
";
    assert_eq!(shown("--to proto -m Reading"), expected);
    folder.fail(2, "schema -s in.proto --to proto");
}
