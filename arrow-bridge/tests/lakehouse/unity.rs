//! Unity Catalog's JSON, and the `.proto` text of a table.

use arrow_schema::{DataType, Field, Schema};
use zeroparser_arrow::{UnityTable, schema_to_proto};

pub const EVERY_TYPE: &str = include_str!("unity_table.json");

fn table(columns: &str) -> Result<UnityTable, String> {
    UnityTable::from_json(format!(r#"{{"columns": [{columns}]}}"#).as_bytes()).map_err(|error| error.to_string())
}

/// The expected text is what `arrow_schema_from_uc_schema` of databricks-zerobus-ingest-sdk 3.1.1 gave for the JSON.
#[test]
fn schema_is_the_one_databricks_gives() {
    let windows = format!("\u{feff}{}", EVERY_TYPE.replace('\n', "\r\n"));
    for json in [EVERY_TYPE, &windows] {
        let schema = UnityTable::from_json(json.as_bytes()).unwrap().schema();
        let line = |field: &Field| {
            format!("{}: {}{}", field.name(), if field.is_nullable() { "" } else { "non-null " }, field.data_type())
        };
        let lines: Vec<_> = schema.fields().iter().map(|field| line(field)).collect();
        assert_eq!(lines, include_str!("unity_table.expected").lines().collect::<Vec<_>>());
        assert!(schema.metadata().is_empty() && schema.fields().iter().all(|field| field.metadata().is_empty()));
    }
}

#[test]
fn faults_name_the_column() {
    let deep = format!(r#"{{"name": "a", "type_name": "ARRAY", "type_json": "{}"}}"#, "[".repeat(100_000));
    for (columns, expected) in [
        ("", "the table has no columns"),
        (r#"{"type_name": "INT"}"#, r#"entry 0 of "columns": "name" is missing"#),
        (r#"{"name": "v", "type_name": "VARIANT"}"#, r#"column "v": VARIANT is not supported"#),
        (r#"{"name": "g", "type_name": "GEOMETRY"}"#, r#"column "g": the type "GEOMETRY" is not supported"#),
        (r#"{"name": "a", "type_name": "ARRAY"}"#, r#"column "a": "type_json" is missing"#),
        (r#"{"name": "a", "type_name": "ARRAY", "type_json": "{}"}"#, r#"column "a": "type_json" lacks "type""#),
        (r#"{"name": "a", "type_name": "INT", "nullable": "no"}"#, r#"column "a": "nullable" is neither"#),
        (r#"{"name": "a", "type_name": "INT", "position": 1.5}"#, r#"column "a": "position" is not a whole"#),
        (&deep, r#"column "a": "type_json" is not JSON: recursion limit"#),
    ] {
        let error = table(columns).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert!(UnityTable::from_json(b"[]").unwrap_err().to_string().contains("no array \"columns\""));
}

#[test]
fn field_numbers_follow_positions() {
    let text = UnityTable::from_json(EVERY_TYPE.as_bytes()).unwrap().to_proto("Row").unwrap();
    let row = zeroparser::Schema::from_sources([("row.proto", &text)]).unwrap().message("Row").unwrap();
    let describe = |name| {
        let field = row.field(name).unwrap();
        (field.number(), field.kind().to_string(), field.is_required(), field.is_repeated())
    };
    assert_eq!(describe("last"), (41, "int64".into(), true, false));
    assert_eq!(describe("a_byte"), (4, "int32".into(), false, false));
    assert_eq!(describe("a_decimal"), (16, "string".into(), false, false));
    assert_eq!(describe("a_date"), (17, "int32".into(), false, false));
    assert_eq!(describe("a_timestamp"), (18, "int64".into(), false, false));
    assert_eq!(describe("tags"), (21, "string".into(), false, true));
    assert!(row.field("by_day").unwrap().is_map() && row.field("hidden").is_err());
}

#[test]
fn nested_messages_get_free_names() {
    let point = || vec![Field::new("x", DataType::Int32, true)];
    let (key, value) = (Field::new("k", DataType::Utf8, false), Field::new("v", DataType::Int8, true));
    let mut fields =
        ["Point", "point", "_", "_1", "tags_entry"].map(|name| Field::new_struct(name, point(), true)).to_vec();
    fields.push(Field::new_map("tags", "entries", key, value, false, true));
    let text = schema_to_proto(&Schema::new(fields), "Row").unwrap();
    let row = zeroparser::Schema::from_sources([("row.proto", &text)]).unwrap().message("Row").unwrap();
    assert_eq!(row.fields().count(), 6);
}

#[test]
fn what_protobuf_cannot_express_is_refused() {
    let error = |fields: Vec<Field>| schema_to_proto(&Schema::new(fields), "Row").unwrap_err().to_string();
    let number = |name: &str| Field::new(name, DataType::Int32, true);
    let matrix = Field::new("m", DataType::new_list(DataType::new_list(DataType::Int8, true), true), true);
    assert!(error(vec![Field::new_struct("s", vec![matrix], true)]).starts_with(r#"column "s.m" can't be"#));
    assert!(error(vec![number("a = 1; //")]).contains("only ASCII letters"));
    assert!(error(vec![number("a"), number("a")]).contains("another column has its name"));
    let reserved = table(r#"{"name": "a", "type_name": "INT", "position": 18999}"#).unwrap();
    assert!(reserved.to_proto("Row").unwrap_err().to_string().ends_with("its number, 19000"));
}
