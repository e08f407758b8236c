//! Compaction of files whose schemas differ.

use std::sync::Arc;

use arrow_array::{Float64Array, Int32Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Fields, Schema};
use bytes::Bytes;
use fastrand::Rng;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::{Value, json};
use zeroparser_tables::{Compaction, Scalar};

use crate::{assert_says, copied, open, parquet, read, rewritten, table};

fn any_type(rng: &mut Rng, depth: u32) -> DataType {
    match rng.u32(..if depth == 0 { 2 } else { 6 }) {
        0 => DataType::Int64,
        1 => DataType::Utf8,
        2 => DataType::new_list(any_type(rng, depth - 1), true),
        3 => map_of(Field::new("value", any_type(rng, depth - 1), true)),
        _ => DataType::Struct(any_fields(rng, depth - 1)),
    }
}

fn any_fields(rng: &mut Rng, depth: u32) -> Fields {
    (0..rng.u32(2..5)).map(|number| Field::new(format!("f{number}"), any_type(rng, depth), true)).collect()
}

fn map_of(value: Field) -> DataType {
    DataType::Map(
        Field::new_struct("entries", vec![Field::new("key", DataType::Utf8, false), value], false).into(),
        false,
    )
}

/// The field as one version of the schema has it: perhaps required, and with only some of the fields inside it.
fn version(rng: &mut Rng, field: &Field) -> Field {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(version(rng, item).into()),
        DataType::Map(entries, _) => map_of(version(rng, &fields_of(entries)[1])),
        DataType::Struct(fields) => {
            let mut fields: Vec<_> = fields.iter().map(|field| version(rng, field)).collect();
            rng.shuffle(&mut fields);
            fields.truncate(rng.usize(1..=fields.len()));
            DataType::Struct(fields.into())
        }
        leaf => leaf.clone(),
    };
    Field::new(field.name(), data_type, rng.bool())
}

fn fields_of(field: &Field) -> &Fields {
    let DataType::Struct(fields) = field.data_type() else { panic!("{field} is no struct") };
    fields
}

fn any_value(rng: &mut Rng, field: &Field) -> Value {
    match field.data_type() {
        _ if field.is_nullable() && rng.u32(..4) == 0 => Value::Null,
        DataType::List(item) => (0..rng.u32(..3)).map(|_| any_value(rng, item)).collect(),
        DataType::Map(entries, _) => {
            (0..rng.u32(..3)).map(|key| (format!("k{key}"), any_value(rng, &fields_of(entries)[1]))).collect()
        }
        DataType::Struct(fields) => fields.iter().map(|field| (field.name().clone(), any_value(rng, field))).collect(),
        DataType::Utf8 => json!(format!("s{}", rng.u8(..))),
        _ => json!(rng.i32(..)),
    }
}

fn batch_of(schema: Schema, rows: &[Value]) -> RecordBatch {
    let mut decoder = arrow_json::ReaderBuilder::new(Arc::new(schema)).build_decoder().unwrap();
    decoder.serialize(rows).unwrap();
    decoder.flush().unwrap().unwrap()
}

#[test]
fn versions_of_one_schema_merge_into_the_same_rows() {
    let mut evolved = 0;
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let whole = Field::new_struct("row", any_fields(rng, 3), false);
        let (mut files, mut rows) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            let mut fields = fields_of(&version(rng, &whole)).to_vec();
            fields.push(Field::new("id", DataType::Int64, false).into());
            let row = Field::new_struct("row", fields.clone(), false);
            let own: Vec<_> = (0..12).map(|_| any_value(rng, &row)).collect();
            files.push(parquet(&batch_of(Schema::new(fields), &own), WriterProperties::builder()));
            rows.extend(own);
        }
        evolved += u32::from(copied(&files).is_err());
        let merged = read(rewritten(&files).unwrap()).unwrap();
        // Strict, so that a column which the merged file lacks is an error.
        let mut expected =
            arrow_json::ReaderBuilder::new(merged.schema()).with_strict_mode(true).build_decoder().unwrap();
        expected.serialize(&rows).unwrap();
        assert_eq!(merged, expected.flush().unwrap().unwrap(), "seed {seed}");
    }
    assert!(evolved > 50);
}

/// One row of `id` and of columns that each have a name and an identifier under `key`.
fn identified(key: &str, columns: &[(&str, i32)]) -> Bytes {
    let field =
        |&(name, id): &(&str, i32)| Field::new(name, DataType::Int32, true).with_metadata([(key, id.to_string())]);
    let row: Value = columns.iter().map(|&(name, id)| (name.to_owned(), json!(id))).collect();
    parquet(&batch_of(Schema::new(columns.iter().map(field).collect::<Fields>()), &[row]), WriterProperties::builder())
}

#[test]
fn a_column_is_known_by_its_number_or_id() {
    for key in ["protobuf.field_number", "PARQUET:field_id"] {
        let old = identified(key, &[("id", 1), ("name", 2)]);
        let merge = |columns| rewritten(&[old.clone(), identified(key, columns)]);
        let merged = read(merge(&[("id", 1), ("title", 2)]).unwrap()).unwrap();
        assert_eq!(merged.num_columns(), 2);
        assert_eq!(**merged.column_by_name("title").unwrap(), Int32Array::from(vec![2, 2]));
        assert_says(merge(&[("id", 1), ("name", 3)]), &format!("column \"name\" is {key} \"3\" there"));
        assert_says(merge(&[("id", 2), ("name", 1)]), "column \"id\"");
        assert_says(merge(&[("id", 1), ("name", 5), ("title", 2)]), "column \"name\"");
        assert_says(merge(&[("id", 1), ("Name", 3)]), "spelt");
        assert_says(merge(&[("x", 1), ("y", 2)]), "another schema");
    }
}

#[test]
fn old_and_new_names_of_levels_are_copied_together() {
    let file = |item: &str, entries: &str| {
        let (key, value) = (Field::new("key", DataType::Utf8, false), Field::new("value", DataType::Int32, false));
        let list = Field::new_list("list", Field::new(item, DataType::Int32, false), false);
        let schema = Schema::new(vec![list, Field::new_map("map", entries, key, value, false, false)]);
        parquet(&batch_of(schema, &[json!({"list": [1, 2], "map": {"k": 3}})]), WriterProperties::builder())
    };
    let files = [file("item", "entries"), file("element", "key_value")];
    assert!(open(&files)[0].has_schema_of(&open(&files)[1]));
    for merged in [copied(&files).unwrap(), rewritten(&files).unwrap()] {
        let footer = ParquetMetaDataReader::new().parse_and_finish(&merged).unwrap();
        let paths: Vec<_> = footer.row_group(0).columns().iter().map(|column| column.column_path().string()).collect();
        assert_eq!(paths, ["list.list.element", "map.key_value.key", "map.key_value.value"]);
        let (merged, new) = (read(merged).unwrap(), read(files[1].clone()).unwrap());
        assert_eq!([merged.slice(0, 1).columns(), merged.slice(1, 1).columns()], [new.columns(); 2]);
    }
}

#[test]
fn the_summary_covers_every_input_and_no_nan_is_bounded() {
    let file = |values: Vec<Option<f64>>| parquet(&table("x", Float64Array::from(values)), WriterProperties::builder());
    let files =
        open(&[file(vec![Some(2.0), None]), file(vec![Some(-1.0), Some(7.0)]), file(vec![Some(f64::NAN), Some(9.0)])]);
    for plan in [Compaction::copy, Compaction::rewrite] {
        let (bytes, summary) = plan(&files[..2]).unwrap().write(Vec::new()).unwrap();
        let column = &summary.columns()[0];
        assert_eq!((summary.rows(), summary.bytes(), column.null_count()), (4, bytes.len() as u64, Some(1)));
        assert_eq!(
            [column.min(), column.max()].map(|bound| bound.unwrap().value()),
            [&Scalar::Double(-1.0), &Scalar::Double(7.0)]
        );
        let (_, summary) = plan(&files).unwrap().write(Vec::new()).unwrap();
        let column = &summary.columns()[0];
        assert_eq!((column.may_have_nan(), column.max(), column.null_count()), (true, None, Some(1)));
    }
}

#[test]
fn a_column_of_the_null_type_takes_another_files_type() {
    let file = |item: DataType, row: Value| {
        let schema = Schema::new(vec![Field::new_list("x", Field::new("element", item, true), true)]);
        batch_of(schema, &[json!({ "x": row })])
    };
    let [untyped, typed] = [file(DataType::Null, json!([null])), file(DataType::Utf8, json!(["a"]))]
        .map(|batch| parquet(&batch, WriterProperties::builder()));
    let merged = read(rewritten(&[untyped.clone(), typed, untyped]).unwrap()).unwrap();
    for (row, expected) in [json!([null]), json!(["a"]), json!([null])].into_iter().enumerate() {
        assert_eq!(merged.slice(row, 1).columns(), file(DataType::Utf8, expected).columns());
    }
}

#[test]
fn an_input_without_statistics_takes_the_bounds_from_all() {
    let file = |value: i32, statistics| {
        parquet(
            &table("x", Int32Array::from(vec![value])),
            WriterProperties::builder().set_statistics_enabled(statistics),
        )
    };
    let merged = copied(&[file(1, EnabledStatistics::Page), file(100, EnabledStatistics::None)]).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&merged).unwrap();
    let statistics = footer.row_group(0).column(0).statistics().unwrap();
    assert_eq!((statistics.max_bytes_opt(), statistics.null_count_opt()), (None, Some(0)));
}

#[test]
fn a_rewritten_bound_is_whole_or_left_out() {
    for (length, expected) in [(100, Some(100)), (5000, None)] {
        let file = parquet(&table("x", StringArray::from(vec!["z".repeat(length)])), WriterProperties::builder());
        let footer = ParquetMetaDataReader::new().parse_and_finish(&rewritten(&[file]).unwrap()).unwrap();
        assert_eq!(footer.row_group(0).column(0).statistics().unwrap().max_bytes_opt().map(<[u8]>::len), expected);
    }
}
