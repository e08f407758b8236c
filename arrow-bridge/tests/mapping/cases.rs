//! The corpus's edge cases under the default mapping.

use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use serde_json::{Value, json};
use zeroparser::{Parser, Schema};
use zeroparser_corpus::wire::hex;
use zeroparser_corpus::{CLOSED, Case, EDGE_SCHEMAS, LEGACY, OPEN, SchemaFiles, cases, difference};

use crate::builder;
use crate::fields::fields;
use crate::table::{Table, rows};

/// Reads the cells of `actual` that `expected` gives only up to their encoding.
fn decoded(files: SchemaFiles, expected: &Value, actual: &Value) -> Value {
    match (expected.get("$json").and(actual.as_str()), expected["$message"].as_str().zip(actual["$bytes"].as_str())) {
        (Some(text), _) => return json!({ "$json": serde_json::from_str::<Value>(text).unwrap() }),
        (_, Some((name, bytes))) => {
            let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(name).unwrap();
            return json!({ "$message": name, "fields": fields(Parser::new(&message).parse(&hex(bytes)).unwrap()) });
        }
        _ => {}
    }
    match actual {
        Value::Array(items) => items.iter().enumerate().map(|(i, item)| decoded(files, &expected[i], item)).collect(),
        Value::Object(cells) => cells.iter().map(|(key, cell)| (key, decoded(files, &expected[key], cell))).collect(),
        _ => actual.clone(),
    }
}

/// How the rows and rejects made of `cases` depart from Google's results.
fn departure(cases: &[&Case], rows: &[Value], rejected: &[u64]) -> Option<String> {
    let mut rows = rows.iter();
    let found = (0..).zip(cases).find_map(|(index, case)| match (&case.row, rejected.contains(&index)) {
        (None, true) => None,
        (None, false) => Some(format!("{case}: accepted")),
        (Some(_), true) => Some(format!("{case}: rejected")),
        (Some(expected), false) => {
            let actual = decoded(case.schema, expected, rows.next().unwrap_or(&Value::Null));
            difference(expected, &actual).map(|found| format!("{case}{found}"))
        }
    });
    found.or_else(|| rows.next().map(|row| format!("a spare row: {row}")))
}

fn cases_of(files: SchemaFiles) -> impl Iterator<Item = &'static Case> + Clone {
    cases().iter().filter(move |case| case.schema.message == files.message)
}

#[test]
fn each_case_between_neighbours_gives_googles_row() {
    let mut departures = Vec::new();
    for files in EDGE_SCHEMAS {
        let builder = builder(files);
        for case in cases_of(files) {
            let three = [case.neighbour(), case, case.neighbour()];
            let table = Table::of(&builder, three.map(|case| &case.record));
            departures
                .extend(departure(&three, &table.rows, &table.rejected()).map(|found| format!("{case}: {found}")));
        }
    }
    assert!(departures.is_empty(), "{departures:#?}");
}

#[test]
fn all_cases_in_a_row_give_googles_rows_at_any_batch_size() {
    for files in EDGE_SCHEMAS {
        let all: Vec<_> = cases_of(files).chain(cases_of(files)).collect();
        for (batch_rows, fast_paths) in [(7, true), (8192, true), (8192, false)] {
            let builder = builder(files).with_batch_rows(batch_rows).with_fast_paths(fast_paths);
            let table = Table::of(&builder, all.iter().map(|case| &case.record));
            assert_eq!(departure(&all, &table.rows, &table.rejected()), None);
            assert!(table.batches.iter().all(|batch| batch.num_rows() <= batch_rows));
            for reject in &table.rejects {
                assert!(
                    reject.payload() == all[reject.record() as usize].record && reject.at() <= reject.payload().len()
                );
            }
        }
    }
}

#[test]
fn push_rolls_a_bad_record_back() {
    for files in EDGE_SCHEMAS {
        let all: Vec<_> = cases_of(files).flat_map(|case| [case, case.neighbour()]).collect();
        let mut decoder = builder(files).build().unwrap();
        let rejected = (0..).zip(&all).filter_map(|(index, case)| decoder.push(&case.record).err().map(|_| index));
        let rejected: Vec<_> = rejected.collect();
        assert_eq!(departure(&all, &rows(&decoder.flush()[0]), &rejected), None);
        assert!(decoder.flush().is_empty());
    }
}

#[test]
fn columns_have_the_documented_types() {
    let table = Table::of_hex(builder(OPEN), &[]);
    let list = |data_type| DataType::List(Arc::new(Field::new("item", data_type, false)));
    let map = |key, value| {
        let (key, value) = (Field::new("key", key, false), Field::new("value", value, false));
        Field::new_map("", "entries", key, value, false, false).data_type().clone()
    };
    for (name, number, data_type, is_nullable) in [
        ("i32", 1, DataType::Int32, false),
        ("text", 2, DataType::Utf8, false),
        ("i32s", 4, list(DataType::Int32), false),
        ("counts", 6, map(DataType::Utf8, DataType::Int32), false),
        ("one_int", 7, DataType::Int32, true),
        ("color", 10, DataType::Utf8, false),
        ("maybe", 11, DataType::Int32, true),
        ("at", 12, DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), true),
        ("next", 13, DataType::Binary, true),
        ("u64", 14, DataType::UInt64, false),
        ("flag", 15, DataType::Boolean, false),
        ("s64", 19, DataType::Int64, false),
        ("f32", 20, DataType::UInt32, false),
        ("real", 24, DataType::Float32, false),
        ("precise", 25, DataType::Float64, false),
        ("blob", 26, DataType::Binary, false),
        ("children", 35, map(DataType::UInt32, DataType::Binary), false),
        ("siblings", 36, list(DataType::Binary), false),
        ("took", 37, DataType::Duration(TimeUnit::Microsecond), true),
        ("boxed", 38, DataType::UInt32, true),
        ("extra", 40, DataType::Utf8, true),
        ("nothing", 41, DataType::Boolean, true),
    ] {
        let field = table.field(name);
        assert_eq!((field.data_type(), field.is_nullable()), (&data_type, is_nullable), "{name}");
        assert_eq!(field.metadata().get("protobuf.field_number"), Some(&number.to_string()), "{name}");
    }
}

#[test]
fn extensions_come_last_by_number_and_a_clash_takes_the_full_name() {
    assert_eq!(Table::of_hex(builder(CLOSED), &[]).names()[10..], ["next", "added", "notes", "edge_Note_answer"]);
    assert!(Table::of_hex(builder(LEGACY), &[]).field("bag").is_nullable());
}
