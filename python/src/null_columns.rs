//! Columns of the type Null as Polars exports them: with a validity buffer, which arrow-rs refuses.
//!
//! That is the layout of a struct with no fields, so they are imported as one and then given their type back.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};

/// The type under which `array` can be imported.
pub(crate) fn importable(array: &FFI_ArrowArray, declared: &DataType) -> DataType {
    let child = |at: usize, field: &FieldRef| {
        Arc::new(field.as_ref().clone().with_data_type(importable(array.child(at), field.data_type())))
    };
    match declared {
        DataType::Null if array.num_buffers() == 1 => DataType::Struct(Fields::empty()),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().enumerate().map(|(at, field)| child(at, field)).collect())
        }
        DataType::List(item) => DataType::List(child(0, item)),
        DataType::LargeList(item) => DataType::LargeList(child(0, item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(child(0, item), *size),
        DataType::Map(entries, is_sorted) => DataType::Map(child(0, entries), *is_sorted),
        other => other.clone(),
    }
}

/// Undoes [`importable`].
pub(crate) fn restore(data: ArrayData, declared: &DataType) -> Result<ArrayData, ArrowError> {
    let fields = match declared {
        _ if data.data_type() == declared => return Ok(data),
        DataType::Struct(fields) => fields,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => std::slice::from_ref(item),
        _ => return Ok(ArrayData::new_null(declared, data.len())),
    };
    let children = data.child_data().iter().zip(fields).map(|(child, field)| restore(child.clone(), field.data_type()));
    let children = children.collect::<Result<_, _>>()?;
    data.into_builder().data_type(declared.clone()).child_data(children).build()
}
