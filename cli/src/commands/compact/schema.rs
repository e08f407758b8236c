//! Decides whether two Parquet files have one schema.
//!
//! Writers spell the same schema differently: they name the root and a list's element as they like, and annotate
//! with logical types, converted types or both. So columns are compared by meaning, then by how pages store them.

use anyhow::{Context, Result};
use arrow_schema::{DataType, Field, Fields};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, PARQUET_FIELD_ID_META_KEY, parquet_to_arrow_schema};
use parquet::basic::ConvertedType;
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::ColumnDescriptor;

use super::source::Source;
use crate::exit::wrong_call;
use crate::table::guarded;

/// Metadata by which readers identify a column in place of its name.
const IDENTIFIERS: [&str; 2] = [PARQUET_FIELD_ID_META_KEY, "protobuf.field_number"];

/// A column's path, and how it is in the first file and in the other.
struct Difference {
    column: String,
    first: String,
    other: String,
}

/// Fails if `other`'s pages would mean something else under `first`'s schema.
pub fn check_same(first: &Source, other: &Source) -> Result<()> {
    let (ours, theirs) = (first.metadata.file_metadata(), other.metadata.file_metadata());
    if ours.schema().get_fields() == theirs.schema().get_fields() && arrow_hint(ours) == arrow_hint(theirs) {
        return Ok(());
    }
    let compare = |hinted| Ok::<_, anyhow::Error>(of_fields(&fields(first, hinted)?, &fields(other, hinted)?, ""));
    let mut leaves = ours.schema_descr().columns().iter().zip(theirs.schema_descr().columns());
    // Only the stored Arrow schema tells a duration in seconds from one in nanoseconds.
    let difference = compare(true)?.or(compare(false)?).or_else(|| leaves.find_map(|(a, b)| of_storage(a, b)));
    if let Some(Difference { column, first: expected, other: found }) = difference {
        return Err(wrong_call(format!(
            "{} has another schema: column {column:?} is {found} there, but {expected} in {}",
            other.path.display(),
            first.path.display()
        )));
    }
    Ok(())
}

fn arrow_hint(file: &FileMetaData) -> Option<&KeyValue> {
    file.key_value_metadata()?.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)
}

fn fields(source: &Source, hinted: bool) -> Result<Fields> {
    let file = source.metadata.file_metadata();
    let schema =
        guarded(|| Ok(parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata().filter(|_| hinted))?));
    Ok(schema.with_context(|| format!("{}: can't read the schema", source.path.display()))?.fields)
}

fn differ(column: &str, first: impl ToString, other: impl ToString) -> Option<Difference> {
    Some(Difference { column: column.to_owned(), first: first.to_string(), other: other.to_string() })
}

fn of_fields(first: &Fields, other: &Fields, prefix: &str) -> Option<Difference> {
    let path = |field: &Field| format!("{prefix}{}", field.name());
    (0..first.len().max(other.len())).find_map(|index| match (first.get(index), other.get(index)) {
        (Some(a), Some(b)) if a.name() == b.name() => of_field(a, b, &path(a)),
        (Some(a), _) if other.find(a.name()).is_none() => differ(&path(a), "present", "missing"),
        (_, Some(b)) => match first.find(b.name()) {
            Some((place, _)) => differ(&path(b), format!("number {}", place + 1), format!("number {}", index + 1)),
            None => differ(&path(b), "missing", "present"),
        },
        (a, None) => differ(&path(a?), "there twice", "there once"),
    })
}

fn of_field(first: &Field, other: &Field, path: &str) -> Option<Difference> {
    if first.is_nullable() != other.is_nullable() {
        let word = |field: &Field| if field.is_nullable() { "optional" } else { "required" };
        return differ(path, word(first), word(other));
    }
    for key in IDENTIFIERS {
        if let (Some(a), Some(b)) = (first.metadata().get(key), other.metadata().get(key))
            && a != b
        {
            return differ(path, format!("{key} {a:?}"), format!("{key} {b:?}"));
        }
    }
    match (stored(first.data_type()), stored(other.data_type())) {
        (DataType::Struct(a), DataType::Struct(b)) => of_fields(&a, &b, &format!("{path}.")),
        (DataType::List(a), DataType::List(b)) => of_field(&a, &b, &format!("{path}[]")),
        (DataType::Map(a, _), DataType::Map(b, _)) => {
            let (DataType::Struct(a), DataType::Struct(b)) = (a.data_type(), b.data_type()) else { return None };
            let mut parts = a.iter().zip(b).zip(["key", "value"]);
            parts.find_map(|((a, b), part)| of_field(a, b, &format!("{path}.{part}")))
        }
        (a, b) if a == b => None,
        _ => differ(path, first.data_type(), other.data_type()),
    }
}

/// The type without what only chooses a layout in memory or a zone for display.
fn stored(data_type: &DataType) -> DataType {
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::LargeList(item) | DataType::ListView(item) | DataType::LargeListView(item) => {
            DataType::List(item.clone())
        }
        DataType::Dictionary(_, values) => stored(values),
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("UTC".into())),
        other => other.clone(),
    }
}

fn of_storage(first: &ColumnDescriptor, other: &ColumnDescriptor) -> Option<Difference> {
    let layout = |column: &ColumnDescriptor| match column.physical_type() {
        physical @ parquet::basic::Type::FIXED_LEN_BYTE_ARRAY => format!("{physical}({})", column.type_length()),
        physical => physical.to_string(),
    };
    let levels = |column: &ColumnDescriptor| (column.max_def_level(), column.max_rep_level());
    // Arrow's types don't tell JSON from a string, nor a UUID from 16 bytes.
    let annotations_differ = match (first.logical_type_ref(), other.logical_type_ref()) {
        (Some(a), Some(b)) => a != b,
        _ => {
            let (a, b) = (first.converted_type(), other.converted_type());
            a != b && a != ConvertedType::NONE && b != ConvertedType::NONE
        }
    };
    if layout(first) == layout(other) && levels(first) == levels(other) && !annotations_differ {
        return None;
    }
    let describe = |column: &ColumnDescriptor| match (column.logical_type_ref(), column.converted_type()) {
        (None, ConvertedType::NONE) => format!("stored as {}", layout(column)),
        (Some(logical), ConvertedType::NONE) => format!("{logical:?} stored as {}", layout(column)),
        (_, converted) => format!("{converted} stored as {}", layout(column)),
    };
    differ(&first.path().string(), describe(first), describe(other))
}
