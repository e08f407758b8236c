//! What the files remember of a column that moved to the names of their folders.
//!
//! A name alone doesn't tell the field of a column that was renamed, cast or kept. So each entry of such a column's
//! metadata goes into that of the files, with the column's name after its key: `protobuf.field_name:state`.

use arrow_schema::{Field, Metadata, Schema};

pub(crate) const FIELD_NAME: &str = "protobuf.field_name";
pub(crate) const CAST: &str = "protobuf.cast";
pub(crate) const CONTEXT: &str = "protobuf.context";
const OURS: &str = "protobuf.";

/// What `column` adds to the metadata of the files.
pub(super) fn entries(column: &Field) -> impl Iterator<Item = (String, String)> {
    let is_shaped = [FIELD_NAME, CAST, CONTEXT].into_iter().any(|key| column.metadata().contains_key(key));
    let ours = column.metadata().iter().filter(move |(key, _)| is_shaped && key.starts_with(OURS));
    ours.map(|(key, value)| (format!("{key}:{}", column.name()), value.clone()))
}

/// The metadata that the column `name` had, as far as `file` remembers it.
pub(crate) fn metadata(file: &Schema, name: &str) -> Metadata {
    let of_column = file.metadata().iter().filter_map(|(key, value)| {
        let (key, column) = key.split_once(':')?;
        (key.starts_with(OURS) && column == name).then(|| (key.to_owned(), value.clone()))
    });
    of_column.collect()
}
