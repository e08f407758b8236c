//! A table from `convert` as the target of a message that has changed since.

use crate::Folder;

/// A folder with `old.parquet`, converted with `flags` from id 1, name "a" and place.city "X".
fn stored(flags: &str) -> Folder {
    let folder = Folder::new();
    let fields = "int64 id = 1; optional string name = 2; Place place = 3; message Place { string city = 1; }";
    folder.put("old.proto", format!("syntax = 'proto3'; message Ev {{ {fields} }}"));
    folder.put("in.hex", "08011201611a030a0158\n");
    folder.succeed(&format!("convert in.hex --framing hex -s old.proto -m Ev -o old.parquet {flags}"));
    folder
}

const CONVERT: &str = "convert in.hex --framing hex -s new.proto -m Ev --target-schema old.parquet --to csv";

#[test]
fn renamed_fields_are_found_by_number() {
    for flags in ["", "--flatten"] {
        let folder = stored(flags);
        let fields = "int64 id = 1; optional string title = 2; Place site = 3; message Place { string town = 1; }";
        folder.put("new.proto", format!("syntax = 'proto3'; message Ev {{ {fields} }}"));
        assert_eq!(folder.lines(CONVERT), ["id,name,place.city", "1,a,X"]);
        assert!(folder.succeed(CONVERT).contains("column \"name\" takes the field title"));
    }
}

#[test]
fn the_numbers_of_another_message_are_not_followed() {
    let folder = stored("");
    folder.put("new.proto", "syntax = 'proto3'; message Ev { int64 id = 9; optional string secret = 2; }");
    assert_eq!(folder.lines(CONVERT), ["id,name,place.city", "0,,"]);
    assert!(folder.succeed(CONVERT).contains("was made from field 1, and takes field 9"));
}

#[test]
fn a_time_unit_beside_a_target_is_said_to_change_nothing() {
    let folder = stored("");
    folder.put("table.json", r#"{"columns": [{"name": "id", "type_name": "TIMESTAMP"}]}"#);
    let convert = "convert in.hex --framing hex -s old.proto -m Ev --target-schema table.json --to csv";
    assert!(!folder.succeed(convert).contains("warning"));
    assert!(folder.succeed(&format!("{convert} --time-unit s")).contains("as microseconds, whatever --time-unit says"));
}

#[test]
fn a_column_that_a_cast_made_needs_that_cast() {
    let folder = stored("--cast id=timestamp[s]");
    let convert = "convert in.hex --framing hex -s old.proto -m Ev --target-schema old.parquet --to csv";
    assert!(folder.fail(2, convert).contains("id=timestamp[s]"));
    assert!(folder.lines(&format!("{convert} --cast id=timestamp[s]"))[1].starts_with("1970-01-01T00:00:01"));
}
