//! Tables that came from pandas.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::FieldRef;
use pyo3::prelude::*;

use crate::errors::arrow_error;

/// A table without the columns in which pyarrow keeps a frame's unnamed index. Other arrays stay as they are.
pub(crate) fn without_index(array: &ArrayRef) -> PyResult<ArrayRef> {
    let is_index = |field: &FieldRef| field.name().starts_with("__index_level_");
    let Some(table) = array.as_struct_opt().filter(|table| table.fields().iter().any(is_index)) else {
        return Ok(array.clone());
    };
    let kept = table.fields().iter().zip(table.columns()).filter(|(field, _)| !is_index(field));
    let (fields, columns): (Vec<_>, _) = kept.map(|(field, column)| (field.clone(), column.clone())).unzip();
    let table = StructArray::try_new_with_length(fields.into(), columns, table.nulls().cloned(), table.len());
    Ok(Arc::new(table.map_err(arrow_error)?))
}
