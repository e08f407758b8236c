//! Whether one column means the same in two files: its metadata, its type and its storage.

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{ConvertedType, Type};
use parquet::schema::types::ColumnDescriptor;

pub const FIELD_NUMBER: &str = "protobuf.field_number";
pub const PARENT_NUMBERS: &str = "protobuf.parent_numbers";
const CAST: &str = "protobuf.cast";
pub const CONTEXT: &str = "protobuf.context";
/// Metadata by which readers identify a column in place of its name.
const IDENTIFIERS: [&str; 3] = [FIELD_NUMBER, PARENT_NUMBERS, PARQUET_FIELD_ID_META_KEY];

/// A column's path, and how it is in the files so far and in the other.
pub struct Difference {
    pub column: String,
    pub first: String,
    pub other: String,
}

pub fn differ(column: &str, first: impl ToString, other: impl ToString) -> Result<(), Difference> {
    Err(Difference { column: column.to_owned(), first: first.to_string(), other: other.to_string() })
}

/// Keeps what identifies the column, and whatever else both say of it. Polars would read a value that is missing from
/// the first file's list of an enum's values as null.
pub fn merge_metadata(ours: &mut Field, other: &Field, path: &str) -> Result<(), Difference> {
    let (mine, theirs) = (ours.metadata_mut(), other.metadata());
    let are_numbered = mine.contains_key(FIELD_NUMBER) && theirs.contains_key(FIELD_NUMBER);
    for key in IDENTIFIERS {
        match (mine.get(key), theirs.get(key)) {
            (Some(a), Some(b)) if a != b => return differ(path, format!("{key} {a:?}"), format!("{key} {b:?}")),
            (None, Some(value)) => drop(mine.insert(key, value)),
            _ => {}
        }
    }
    // Hex digits and a string are both text. A tool that rewrites a file drops the cast with the field number.
    if are_numbered {
        let [a, b] = [&*mine, theirs]
            .map(|metadata| metadata.get(CAST).map_or("not cast".into(), |to| format!("cast to {to:?}")));
        if a != b {
            return differ(path, a, b);
        }
    }
    // JSON has a logical type of its own, which is compared with the storage.
    let [a, b] = [&*mine, theirs].map(|metadata| match metadata.get(EXTENSION_TYPE_NAME_KEY) {
        Some(name) if name != "arrow.json" => {
            format!("{name}{}", metadata.get(EXTENSION_TYPE_METADATA_KEY).map_or("", String::as_str))
        }
        _ => "plain".to_owned(),
    });
    if a != b {
        return differ(path, a.escape_debug(), b.escape_debug());
    }
    mine.retain(|key, value| {
        key.starts_with("protobuf.") || IDENTIFIERS.contains(&key.as_str()) || theirs.get(key) == Some(&*value)
    });
    Ok(())
}

/// The type without what only chooses a layout in memory or a zone for display.
pub fn stored(data_type: &DataType) -> DataType {
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::Dictionary(_, values) => stored(values),
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("UTC".into())),
        other => other.clone(),
    }
}

pub fn check_storage(first: &ColumnDescriptor, other: &ColumnDescriptor, path: &str) -> Result<(), Difference> {
    let layout = |column: &ColumnDescriptor| match column.physical_type() {
        physical @ Type::FIXED_LEN_BYTE_ARRAY => format!("{physical}({})", column.type_length()),
        physical => physical.to_string(),
    };
    // Arrow's types don't tell JSON or an enum from a string. A width alone adds nothing to a plain integer.
    let annotation = |column: &ColumnDescriptor| match column.converted_type() {
        ConvertedType::INT_32 | ConvertedType::INT_64 => ConvertedType::NONE,
        other => other,
    };
    let annotations_differ = match (first.logical_type_ref(), other.logical_type_ref()) {
        (Some(a), Some(b)) => a != b,
        _ => annotation(first) != annotation(other),
    };
    if layout(first) == layout(other) && !annotations_differ {
        return Ok(());
    }
    let describe = |column: &ColumnDescriptor| match (column.logical_type_ref(), column.converted_type()) {
        (None, ConvertedType::NONE) => format!("stored as {}", layout(column)),
        (Some(logical), ConvertedType::NONE) => format!("{logical:?} stored as {}", layout(column)),
        (_, converted) => format!("{converted} stored as {}", layout(column)),
    };
    differ(path, describe(first), describe(other))
}
