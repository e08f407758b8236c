//! Walks over the arrays nested in a batch.

use std::slice;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_primitive_array, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef};

use crate::error::Result;

/// About what an array takes beside its buffers.
const ARRAY_BYTES: usize = 160;

/// The fields directly inside a struct, list or map. A map's one child is its entries.
pub fn child_fields(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(item) | DataType::LargeList(item) | DataType::Map(item, _) => slice::from_ref(item),
        _ => &[],
    }
}

/// Whether `data_type`, or a type anywhere inside it, passes `test`.
pub fn holds(data_type: &DataType, test: fn(&DataType) -> bool) -> bool {
    test(data_type) || child_fields(data_type).iter().any(|child| holds(child.data_type(), test))
}

/// The values of an array of numbers or times, found without the allocations of `to_data`.
pub fn primitive_buffer(array: &dyn Array) -> Option<&Buffer> {
    downcast_primitive_array!(array => Some(array.values().inner()), _ => None)
}

/// `batch` with each array whose type passes `test`, however deep, replaced by what `change` makes of it.
pub fn replace(
    batch: RecordBatch,
    test: fn(&DataType) -> bool,
    change: &mut dyn FnMut(&dyn Array) -> Result<ArrayData>,
) -> Result<RecordBatch> {
    fn within(
        data: ArrayData,
        test: fn(&DataType) -> bool,
        change: &mut dyn FnMut(&dyn Array) -> Result<ArrayData>,
    ) -> Result<ArrayData> {
        if test(data.data_type()) {
            return change(&make_array(data));
        }
        if !holds(data.data_type(), test) {
            return Ok(data);
        }
        let children = data.child_data().iter().map(|child| within(child.clone(), test, change));
        let children = children.collect::<Result<_>>()?;
        Ok(data.into_builder().child_data(children).build()?)
    }
    if !batch.columns().iter().any(|column| holds(column.data_type(), test)) {
        return Ok(batch);
    }
    let columns = batch.columns().iter().map(|column| Ok(make_array(within(column.to_data(), test, change)?)));
    Ok(RecordBatch::try_new(batch.schema(), columns.collect::<Result<_>>()?)?)
}

/// About how much memory `batch` keeps alive.
///
/// Arrow's own figure counts a buffer once for each column that shares it, as all the untouched
/// columns of a wide schema do, and counts spare capacity, which varies from run to run.
pub fn footprint(batch: &RecordBatch) -> usize {
    let mut buffers = Vec::new();
    let arrays: usize = batch.columns().iter().map(|column| gather_buffers(column, &mut buffers)).sum();
    buffers.sort_unstable_by_key(|&(address, length)| (address, usize::MAX - length));
    buffers.dedup_by_key(|&mut (address, _)| address);
    arrays * ARRAY_BYTES + buffers.iter().map(|&(_, length)| length).sum::<usize>()
}

/// Adds the address and length of each buffer, and gives the number of arrays.
fn gather_buffers(array: &dyn Array, buffers: &mut Vec<(usize, usize)>) -> usize {
    let mut add = |bytes: &[u8]| {
        let buffer = (bytes.as_ptr().addr(), bytes.len());
        if !bytes.is_empty() && !buffers[buffers.len().saturating_sub(4)..].contains(&buffer) {
            buffers.push(buffer);
        }
    };
    if let Some(nulls) = array.nulls() {
        add(nulls.validity());
    }
    let children: &[ArrayRef] = match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns(),
        DataType::List(_) => {
            add(array.as_list::<i32>().offsets().inner().inner());
            slice::from_ref(array.as_list::<i32>().values())
        }
        DataType::LargeList(_) => {
            add(array.as_list::<i64>().offsets().inner().inner());
            slice::from_ref(array.as_list::<i64>().values())
        }
        DataType::Map(..) => {
            add(array.as_map().offsets().inner().inner());
            array.as_map().entries().columns()
        }
        DataType::Utf8 => {
            add(array.as_string::<i32>().offsets().inner().inner());
            add(array.as_string::<i32>().value_data());
            &[]
        }
        _ => {
            match primitive_buffer(array) {
                Some(buffer) => add(buffer),
                None => array.to_data().buffers().iter().for_each(|buffer| add(buffer)),
            }
            &[]
        }
    };
    1 + children.iter().map(|child| gather_buffers(child, buffers)).sum::<usize>()
}
