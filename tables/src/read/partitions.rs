//! The columns that a table keeps in the names of its folders, as Hive does: `region=eu/part-0.parquet`.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, NullArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, UInt32Array, new_null_array,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Fields, Metadata, Schema, SchemaRef, TimeUnit};
use arrow_select::take::take;
use percent_encoding::percent_decode;
use zeroparser::internal::WellKnownType;
use zeroparser::{Kind, MessageType};

use crate::error::{Error, ErrorKind, Result};
use crate::partition::moved::{self, CAST, CONTEXT, FIELD_NAME};

/// The value that stands for null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What a key adds to the path of a time that stays in the files.
const PERIODS: [&str; 2] = ["_date", "_hour"];

/// One folder of a partitioned table.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionFolder {
    /// As it is on disk.
    pub folder: String,
    /// A column, or a path into a struct.
    pub key: String,
    value: Option<Vec<u8>>,
    /// That of the column, if it was renamed, cast or kept.
    metadata: Metadata,
}

impl PartitionFolder {
    /// The partitions on the way to `file` that hold what its columns, `schema`, don't. Of two with one key, the inner
    /// one counts. A key that is derived from a column holds nothing new, unless it is also a field of `message`.
    pub fn of_file(file: &Path, schema: &Schema, message: Option<&MessageType>) -> Vec<Self> {
        let mut partitions: Vec<Self> = Vec::new();
        let folders = file.parent().into_iter().flatten();
        for partition in folders.filter_map(|folder| Self::parse(folder.as_encoded_bytes(), schema)) {
            partitions.retain(|outer| outer.key != partition.key);
            partitions.push(partition);
        }
        partitions.retain(|partition| {
            let key = &partition.key;
            let source = PERIODS.iter().find_map(|period| joined(schema.fields(), key.strip_suffix(period)?));
            let is_derived = joined(schema.fields(), key).is_some()
                || matches!(source, Some(DataType::Timestamp(..) | DataType::Date32 | DataType::Date64));
            !has_column(schema.fields(), key)
                && (!is_derived || message.is_some_and(|message| partition.is_in(message)))
        });
        partitions
    }

    fn parse(folder: &[u8], schema: &Schema) -> Option<Self> {
        let at = folder.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
        let (key, value) = (percent_decode(&folder[..at]).decode_utf8_lossy().into_owned(), &folder[at + 1..]);
        Some(Self {
            folder: String::from_utf8_lossy(folder).into_owned(),
            metadata: moved::metadata(schema, &key),
            key,
            value: (value != NULL.as_bytes()).then(|| percent_decode(value).collect()),
        })
    }

    /// Whether an encoder of `message` knows the column: it holds a field, or is marked to be left out.
    pub fn is_in(&self, message: &MessageType) -> bool {
        self.types(message).is_some()
    }

    fn types(&self, message: &MessageType) -> Option<Vec<DataType>> {
        let types = types_of(message, self.metadata.get(FIELD_NAME).unwrap_or(&self.key));
        // Each cast that can be a partition gives text.
        let is_text = self.metadata.contains_key(CONTEXT) || types.is_some() && self.metadata.contains_key(CAST);
        if is_text { Some(vec![DataType::Utf8]) } else { types }
    }

    /// The value as an array of one element: text, or a type that suits its field in `message`.
    pub fn value(&self, message: Option<&MessageType>) -> Result<ArrayRef, Error> {
        let refuse = |why: &str| Error::new(ErrorKind::Mismatch, format!("the folder name {} {why}", self.folder));
        let types = message.and_then(|message| self.types(message)).unwrap_or(vec![DataType::Utf8]);
        let text = self.value.as_deref().map(str::from_utf8).transpose().map_err(|_| refuse("is not UTF-8"))?;
        let text = match (text, &types[..]) {
            (None, [DataType::Utf8]) => return Ok(new_null_array(&DataType::Utf8, 1)),
            (Some(text), [DataType::Utf8]) => text,
            (Some(_), []) => return Err(refuse("is for a field that text can't stand for")),
            // DuckDB has written null as NULL.
            (None | Some("" | "NULL"), _) => return Ok(Arc::new(NullArray::new(1))),
            (Some(text), _) => text,
        };
        // Arrow would cut a time down to its date, or to microseconds.
        let is_whole = |to: &&DataType| match to {
            DataType::Date32 => !text.contains(':'),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                text.split_once('.').is_none_or(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count() <= 6)
            }
            _ => true,
        };
        let (texts, strict) = (StringArray::from(vec![text]), CastOptions { safe: false, ..CastOptions::default() });
        let mut values = types.iter().filter(is_whole).filter_map(|to| cast_with_options(&texts, to, &strict).ok());
        values.next().ok_or_else(|| refuse("holds no value of its field's type"))
    }
}

/// Names match as the encoder matches them: exactly, or else in another letter case.
fn find<T>(name: &str, mut items: impl Iterator<Item = T> + Clone, name_of: impl Fn(&T) -> &str) -> Option<T> {
    let exact = items.clone().find(|item| name_of(item) == name);
    exact.or_else(|| items.find(|item| name_of(item).to_lowercase() == name.to_lowercase()))
}

/// The struct among `fields` that `path` leads into: its place, its fields and the rest of the path.
fn descend<'a>(fields: &'a Fields, path: &'a str) -> Option<(usize, &'a Fields, &'a str)> {
    let (head, rest) = path.split_once('.')?;
    let (place, field) = find(head, fields.iter().enumerate(), |(_, field)| field.name())?;
    if let DataType::Struct(inner) = field.data_type() { Some((place, inner, rest)) } else { None }
}

fn has_column(fields: &Fields, path: &str) -> bool {
    find(path, fields.iter(), |field| field.name()).is_some()
        || descend(fields, path).is_some_and(|(_, inner, rest)| has_column(inner, rest))
}

/// The type of the column whose path is `name`, with `_` for each `.`.
fn joined<'a>(fields: &'a Fields, name: &str) -> Option<&'a DataType> {
    fields.iter().find_map(|field| match (name.strip_prefix(&field.name().replace('.', "_"))?, field.data_type()) {
        ("", data_type) => Some(data_type),
        (rest, DataType::Struct(inner)) => joined(inner, rest.strip_prefix('_')?),
        _ => None,
    })
}

/// The types that the text of the field at `path` may be read as, the likeliest first. It is `None` if there is no field.
fn types_of(message: &MessageType, path: &str) -> Option<Vec<DataType>> {
    let (head, rest) = path.split_once('.').map_or((path, None), |(head, rest)| (head, Some(rest)));
    let fields: Vec<_> = message.fields().collect();
    let Some(field) = find(head, fields.iter(), |field| field.name()) else {
        return fields.iter().any(|field| field.oneof() == Some(path)).then(|| vec![DataType::Utf8]);
    };
    let times = [TimeUnit::Microsecond, TimeUnit::Nanosecond].map(|unit| DataType::Timestamp(unit, None));
    Some(match (field.message_type(), rest) {
        _ if field.is_repeated() => Vec::new(),
        (Some(inner), Some(rest)) => return types_of(&inner, rest),
        (None, Some(_)) => Vec::new(),
        (Some(inner), None) => match (inner.well_known(), inner.full_name()) {
            (Some(WellKnownType::Wrapper), _) | (_, "google.type.Decimal") => return types_of(&inner, "value"),
            (Some(WellKnownType::Timestamp), _) => times.into(),
            (_, "google.type.Date") => vec![DataType::Date32],
            _ if inner.fields().len() == 0 => vec![DataType::Boolean],
            _ => Vec::new(),
        },
        (None, None) => match field.kind() {
            Kind::String | Kind::Enum => vec![DataType::Utf8],
            // The name can't say whether it holds the bytes themselves or their hex digits.
            Kind::Bytes => Vec::new(),
            Kind::Bool => vec![DataType::Boolean],
            Kind::Float => vec![DataType::Float32],
            Kind::Double => vec![DataType::Float64],
            _ => vec![DataType::Int64, DataType::UInt64, DataType::Date32],
        },
    })
}

/// Columns that have one value in all the rows of a file.
#[derive(Debug, Default)]
pub struct Constants(pub Vec<(String, ArrayRef)>);

impl Constants {
    /// The schema of the batches that [`add_to`](Self::add_to) gives.
    pub fn schema(&self, file: SchemaRef) -> Result<SchemaRef, Error> {
        if self.0.is_empty() { Ok(file) } else { Ok(self.add_to(RecordBatch::new_empty(file))?.schema()) }
    }

    /// The batch with each column in the struct that its path leads into, or else at the end.
    pub fn add_to(&self, batch: RecordBatch) -> Result<RecordBatch, Error> {
        if self.0.is_empty() {
            return Ok(batch);
        }
        let (schema, mut columns, rows) = batch.into_parts();
        let (mut fields, first) = (schema.fields().clone(), UInt32Array::from_value(0, rows));
        for (path, value) in &self.0 {
            let (values, metadata) = (take(value, &first, None)?, moved::metadata(&schema, path));
            fields = insert(&fields, &mut columns, path, values, metadata)?;
        }
        let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
    }
}

/// Adds `values` to `columns`, and gives their fields. A column with `metadata` never lay in a struct.
fn insert(
    fields: &Fields,
    columns: &mut Vec<ArrayRef>,
    path: &str,
    values: ArrayRef,
    metadata: Metadata,
) -> Result<Fields> {
    let mut changed = fields.to_vec();
    if let Some((place, inner, rest)) = descend(fields, path).filter(|_| metadata.is_empty()) {
        let (_, mut children, nulls) = columns[place].as_struct().clone().into_parts();
        let inner = insert(inner, &mut children, rest, values, metadata)?;
        columns[place] = Arc::new(StructArray::try_new(inner, children, nulls)?);
        changed[place] = Arc::new(fields[place].as_ref().clone().with_data_type(columns[place].data_type().clone()));
    } else {
        changed.push(Arc::new(Field::new(path, values.data_type().clone(), true).with_metadata(metadata)));
        columns.push(values);
    }
    Ok(changed.into())
}
