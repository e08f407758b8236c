//! The merged file's key-value metadata. Readers act on some of it, so it must be true of every input.

use std::collections::{BTreeSet, HashMap};

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::Type;
use parquet::file::metadata::KeyValue;
use serde_json::Value;

use super::ParquetFile;
use super::schema::Node;
use crate::error::{Error, ErrorKind, Result};
use crate::read::parquet::hints::{PANDAS_SCHEMA, SPARK_SCHEMA};
use crate::read::parquet::schema::children;
use crate::read::parquet::times::CALENDAR_KEYS;

/// Writers' own copies of the schema. Their readers trust these over Parquet's, and do without them.
const SCHEMAS: [&str; 6] =
    [SPARK_SCHEMA, PANDAS_SCHEMA, "parquet.avro.schema", "avro.schema", "iceberg.schema", "parquet.proto.descriptor"];
/// GeoParquet's description of the geometry columns.
const GEO: &str = "geo";

/// How the merged file departs from the first input.
#[derive(Clone, Copy)]
pub struct Changes {
    pub has_evolved: bool,
    pub is_rewritten: bool,
}

/// The entries of all `files`, whose merged schema is `root`. What is left out or in doubt goes to `warnings`.
pub fn merge(
    files: &[ParquetFile],
    root: &Node,
    changes: Changes,
    warnings: &mut Vec<String>,
) -> Result<Vec<KeyValue>> {
    let (mut entries, mut values, mut disputed) = (Vec::new(), HashMap::new(), BTreeSet::new());
    for entry in files.iter().flat_map(|file| file.footer.entries()) {
        let kept = *values.entry(&entry.key).or_insert_with(|| {
            entries.push(entry.clone());
            &entry.value
        });
        if *kept != entry.value {
            disputed.insert(entry.key.as_str());
        }
    }
    let is_shared = |key: &str| files.iter().all(|file| file.footer.value(key) == files[0].footer.value(key));
    let is_joined = files.len() > 1 || changes.is_rewritten;

    if files.iter().any(|file| file.footer.calendar() != files[0].footer.calendar()) {
        let in_one_calendar = |file: &ParquetFile| {
            file.guarded(|| file.footer.check_calendar()).map_err(|error| error.within("the inputs' calendars differ"))
        };
        files.iter().try_for_each(in_one_calendar)?;
        let is_mark = |entry: &KeyValue| CALENDAR_KEYS.contains(&entry.key.as_str());
        entries.retain(|entry| !is_mark(entry));
        let has_int96 =
            files.iter().flat_map(|file| file.footer.columns()).any(|column| column.physical_type() == Type::INT96);
        // Spark won't read early days unless a file says that they are in the modern calendar.
        let modern = files
            .iter()
            .find(|file| file.footer.calendar().is_modern(has_int96) && file.footer.entries().iter().any(is_mark));
        entries
            .extend(modern.into_iter().flat_map(|file| file.footer.entries()).filter(|entry| is_mark(entry)).cloned());
    }
    let is_stale = |key: &str, value: &str| match key {
        _ if changes.has_evolved => SCHEMAS.contains(&key),
        // fastparquet reads every row group of a categorical column with one dictionary.
        PANDAS_SCHEMA => is_joined && value.contains("\"categorical\"") || !same_columns(files),
        _ => SCHEMAS.contains(&key) && !is_shared(key),
    };
    for entry in entries.extract_if(.., |entry| is_stale(&entry.key, entry.value.as_deref().unwrap_or(""))) {
        warnings.push(format!("the metadata {:?} would not be true of the merged file, and is left out", entry.key));
    }
    for entry in &mut entries {
        let key = entry.key.as_str();
        if key == GEO && !is_shared(GEO) {
            entry.value = Some(merged_geo(files)?);
        } else if key != ARROW_SCHEMA_META_KEY && disputed.contains(key) {
            warnings.push(format!("the inputs disagree on the metadata {key:?}; the first value is kept"));
        }
    }

    if let Some(hint) = entries.iter().position(|entry| entry.key == ARROW_SCHEMA_META_KEY)
        && files[0].untyped.is_none()
    {
        let merged = root.to_field(&|leaf| if is_joined { with_any_dictionary(leaf, changes) } else { leaf });
        let mut metadata = files[0].schema.metadata().clone();
        // Readers take the schema's metadata from here, so it follows the entries.
        metadata.retain(|key, _| !values.contains_key(key));
        let listed = entries.iter().filter(|entry| entry.key != ARROW_SCHEMA_META_KEY);
        metadata.extend(listed.filter_map(|entry| Some((entry.key.clone(), entry.value.clone()?))));
        let schema = Schema::new_with_metadata(children(merged.data_type()).to_vec(), metadata);
        if !is_shared(ARROW_SCHEMA_META_KEY) || schema != files[0].schema {
            entries[hint].value = Some(encode_arrow_schema(&schema));
        }
    }
    Ok(entries)
}

/// The inputs' dictionaries together may be too many for one's keys. A rewritten one is in the order of the rows.
fn with_any_dictionary(leaf: Field, changes: Changes) -> Field {
    let DataType::Dictionary(keys, values) = leaf.data_type().clone() else { return leaf };
    let keys = if keys.primitive_width() < Some(4) { Box::new(DataType::Int32) } else { keys };
    let is_ordered = leaf.dict_is_ordered() == Some(true) && !changes.is_rewritten;
    leaf.with_data_type(DataType::Dictionary(keys, values)).with_dict_is_ordered(is_ordered)
}

/// Whether pandas gave all files the same column types. Their indexes differ in length, which its readers check.
fn same_columns(files: &[ParquetFile]) -> bool {
    let columns = |file: &ParquetFile| {
        serde_json::from_str::<Value>(file.footer.value(PANDAS_SCHEMA)?).ok()?.get_mut("columns").map(Value::take)
    };
    let first = columns(&files[0]);
    files[1..].iter().all(|file| columns(file) == first)
}

/// The description without what is only true of one file. The rest, such as the coordinate system, must agree.
fn merged_geo(files: &[ParquetFile]) -> Result<String> {
    let general = |file: &ParquetFile| {
        let mut geo: Value = serde_json::from_str(file.footer.value(GEO)?).ok()?;
        geo.as_object_mut()?.remove("creator");
        for column in geo.get_mut("columns")?.as_object_mut()?.values_mut().filter_map(Value::as_object_mut) {
            column.remove("bbox");
            column.insert("geometry_types".into(), Value::Array(Vec::new()));
        }
        Some(geo)
    };
    let first = general(&files[0]);
    match (files.iter().rfind(|file| first.is_none() || general(file) != first), &first) {
        (None, Some(geo)) => Ok(geo.to_string()),
        (other, _) => {
            let (other, first) = (&other.unwrap_or(&files[0]).name, &files[0].name);
            let why = format!("{other} describes its geometry columns otherwise than {first}, in the metadata {GEO:?}");
            Err(Error::new(ErrorKind::Mismatch, why))
        }
    }
}
