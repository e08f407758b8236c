//! Walks over the arrays nested in a batch.

use std::ops::Range;
use std::slice;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch, downcast_primitive_array, make_array};
use arrow_buffer::Buffer;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef};

use crate::error::Result;

/// About what an array takes beside its buffers.
const ARRAY_BYTES: usize = 160;

/// The fields directly inside a struct, list or map. A map's one child is its entries.
pub fn child_fields(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => slice::from_ref(item),
        _ => &[],
    }
}

/// Whether `data_type`, or a type anywhere inside it, passes `test`.
pub fn holds(data_type: &DataType, test: fn(&DataType) -> bool) -> bool {
    test(data_type) || child_fields(data_type).iter().any(|child| holds(child.data_type(), test))
}

/// How many structs, lists and maps the deepest of `fields` has, one inside another. It doesn't recurse.
pub fn depth(fields: &[FieldRef]) -> usize {
    let (mut deepest, mut open) = (0, vec![(fields, 0)]);
    while let Some((fields, levels)) = open.pop() {
        deepest = deepest.max(levels);
        let inner = fields.iter().map(|field| child_fields(field.data_type())).filter(|inner| !inner.is_empty());
        open.extend(inner.map(|inner| (inner, levels + 1)));
    }
    deepest
}

/// Each leaf column with its type. Its path, such as `items.sku` or `labels.key`, has no level for a list.
pub fn leaf_paths(fields: &[FieldRef]) -> Vec<(String, &DataType)> {
    fn gather<'a>(path: String, data_type: &'a DataType, leaves: &mut Vec<(String, &'a DataType)>) {
        let children = child_fields(data_type);
        match data_type {
            DataType::Struct(_) => {
                children.iter().for_each(|child| gather(format!("{path}.{}", child.name()), child.data_type(), leaves));
            }
            DataType::Map(entries, _) => {
                for (name, child) in ["key", "value"].iter().zip(child_fields(entries.data_type())) {
                    gather(format!("{path}.{name}"), child.data_type(), leaves);
                }
            }
            _ if children.is_empty() => leaves.push((path, data_type)),
            _ => gather(path, children[0].data_type(), leaves),
        }
    }
    let mut leaves = Vec::new();
    fields.iter().for_each(|field| gather(field.name().clone(), field.data_type(), &mut leaves));
    leaves
}

/// The items or bytes that `rows` cover.
pub fn span<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}

/// The items of a list or the entries of a map, and which of them belong to `rows`.
pub fn items(array: &dyn Array, rows: Range<usize>) -> Option<(&dyn Array, Range<usize>)> {
    Some(match array.data_type() {
        DataType::List(_) => (array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), rows)),
        DataType::LargeList(_) => (array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets(), rows)),
        DataType::Map(..) => (array.as_map().entries(), span(array.as_map().offsets(), rows)),
        DataType::FixedSizeList(_, length) => {
            (array.as_fixed_size_list().values(), rows.start * *length as usize..rows.end * *length as usize)
        }
        _ => return None,
    })
}

/// A cast that fails where Arrow's default would put a null.
pub fn cast_exactly(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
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
