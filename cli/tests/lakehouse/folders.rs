//! Folders of tables: Hive's partitions, and the table formats that are no plain folder.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StructArray, TimestampSecondArray};

use crate::Folder;

const SCHEMA: &str = "syntax = 'proto3'; import 'google/protobuf/timestamp.proto';
    message Ev {
      int64 id = 1; optional string region = 2; bool paid = 3; Kind kind = 4; uint64 big = 5; int32 day = 6;
      Place place = 7; google.protobuf.Timestamp at = 8; bytes raw = 9;
      enum Kind { NONE = 0; TEA = 1; }
      message Place { int64 id = 1; string city = 2; }
    }";
const ENCODE: &str = "-s ev.proto -m Ev --framing hex -o -";

fn ids() -> (&'static str, ArrayRef) {
    ("id", Arc::new(Int64Array::from(vec![1])))
}

fn with_part(path: &str, columns: Vec<(&str, ArrayRef)>) -> Folder {
    let folder = Folder::new();
    folder.put("ev.proto", SCHEMA);
    folder.put_parquet(&format!("t/{path}/part.parquet"), &RecordBatch::try_from_iter(columns).unwrap());
    folder
}

#[test]
fn a_folders_name_is_a_column() {
    for (path, fields) in [
        ("region=eu", "12026575"),
        ("Region=a%2Fb%3D+%C3%A9", "1207612f623d2bc3a9"),
        ("region=", "1200"),
        ("region=007", "1203303037"),
        ("region=__HIVE_DEFAULT_PARTITION__", ""),
        ("paid=true/kind=TEA", "18012001"),
        ("paid=__HIVE_DEFAULT_PARTITION__/kind=1", "2001"),
        ("big=18446744073709551615", "28ffffffffffffffffff01"),
        ("day=1970-01-03", "3002"),
        ("day=1/day=2", "3002"),
        ("place.city=X", "3a03120158"),
        ("at=1970-01-01 00%3A00%3A05", "42020805"),
        ("id=9", ""),
        ("_run=1/paid=true", "1801"),
    ] {
        assert_eq!(
            with_part(path, vec![ids()]).lines(&format!("encode t {ENCODE}")),
            [format!("0801{fields}")],
            "{path}"
        );
    }
    let place: ArrayRef = Arc::new(StructArray::try_from(vec![ids()]).unwrap());
    assert_eq!(
        with_part("place.city=X", vec![("place", place)]).lines(&format!("encode t {ENCODE}")),
        ["3a050801120158"]
    );
}

#[test]
fn a_folder_that_is_not_read_is_named_unless_it_is_derived() {
    for path in ["day=soon", "raw=00", "day=2026-03-02 10%3A00%3A00", "region=%FF"] {
        let folder = with_part(path, vec![ids()]);
        assert!(folder.fail(2, &format!("encode t {ENCODE}")).contains(path));
        assert!(folder.succeed(&format!("encode t {ENCODE} --ignore-extra-columns")).contains(path));
    }
    assert!(with_part("run=5", vec![ids()]).succeed(&format!("encode t {ENCODE}")).contains("run=5"));

    let place: ArrayRef = Arc::new(StructArray::try_from(vec![ids()]).unwrap());
    let columns = vec![("at", Arc::new(TimestampSecondArray::from(vec![5])) as ArrayRef), ("place", place)];
    let folder = with_part("at_date=1970-01-01/at_hour=1970-01-01-00/place_id=1", columns);
    for call in [&format!("encode t {ENCODE}"), "compact t -o all.parquet"] {
        assert!(!folder.succeed(call).contains("warning"));
    }
}

#[test]
fn compaction_says_which_partition_column_it_loses() {
    let folder = with_part("id_date=2026-03-02", vec![ids()]);
    assert!(folder.succeed("compact t -o all.parquet").contains("such as id_date=2026-03-02"));
    let folder = with_part("day=1", vec![ids()]);
    assert!(folder.succeed("compact t -o all.parquet").contains("such as day=1"));
    assert!(!folder.succeed("compact t/day=1 -o one.parquet").contains("warning"));
    folder.put_parquet("t/day=2/part.parquet", &RecordBatch::try_from_iter([ids()]).unwrap());
    assert!(folder.succeed("compact t/day=1 t/day=2 -o all.parquet").contains("such as day=2"));
}

#[test]
fn a_table_format_is_no_plain_folder() {
    for (marker, name) in [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ] {
        let folder = with_part("table/data/day=1", vec![ids()]);
        folder.put(&format!("t/table/{marker}"), "{}");
        for input in ["t", "t/table", "t/table/data/day=1"] {
            assert!(folder.fail(2, &format!("encode {input} {ENCODE}")).contains(name), "{input}");
            assert!(folder.fail(2, &format!("compact {input} -o all.parquet")).contains(name), "{input}");
        }
        assert_eq!(folder.lines(&format!("encode t/table/data/day=1/part.parquet {ENCODE}")), ["08013001"]);
    }
}

#[test]
fn an_index_that_pandas_kept_as_a_range_is_named() {
    let folder = with_part("a", vec![ids()]);
    let batch = RecordBatch::try_from_iter([ids()]).unwrap();
    let range = r#"{"index_columns": [{"kind": "range", "name": "day", "start": 5, "stop": 6, "step": 1}]}"#;
    let schema = batch.schema().as_ref().clone().with_metadata([("pandas", range)]);
    folder.put_parquet("p.parquet", &batch.with_schema(Arc::new(schema)).unwrap());
    assert!(folder.fail(2, &format!("encode p.parquet {ENCODE}")).contains("pandas index \"day\""));
    assert_eq!(folder.lines(&format!("encode p.parquet {ENCODE} --ignore-extra-columns")), ["0801"]);
    assert!(folder.succeed("compact p.parquet p.parquet -o all.parquet").contains("pandas index"));
}
