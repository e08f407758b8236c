//! Copying rows of an array, in any order and any number of times.
//!
//! Arrow's `take` would do, but it brings a comparator for every type: an eighth of the WebAssembly
//! module. This goes a column at a time, and copies the items of a row in one piece.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{Array, ArrayRef, GenericByteArray, ListArray, MapArray, StructArray, make_array};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_schema::DataType;

/// The `rows` of `array`, end to end. The caller has made sure that they fit 32-bit offsets.
pub(super) fn repeat(array: &dyn Array, rows: &[Range<usize>]) -> ArrayRef {
    match array.data_type() {
        DataType::Struct(_) => Arc::new(structs(array.as_struct(), rows)),
        DataType::Utf8 => Arc::new(bytes(array.as_string::<i32>(), rows)),
        DataType::Binary => Arc::new(bytes(array.as_binary::<i32>(), rows)),
        DataType::List(item) => {
            let (offsets, items) = offsets(array.as_list::<i32>().offsets(), rows);
            let items = repeat(array.as_list::<i32>().values(), &items);
            Arc::new(ListArray::new(item.clone(), offsets, items, nulls(array, rows)))
        }
        DataType::Map(entry, is_sorted) => {
            let (offsets, entries) = offsets(array.as_map().offsets(), rows);
            let entries = structs(array.as_map().entries(), &entries);
            Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls(array, rows), *is_sorted))
        }
        _ => {
            let data = array.to_data();
            let mut copies = MutableArrayData::new(vec![&data], false, count(rows));
            rows.iter().for_each(|rows| copies.try_extend(0, rows.start, rows.end).expect("the offsets fit"));
            make_array(copies.freeze())
        }
    }
}

fn count(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(Range::len).sum()
}

fn nulls(array: &dyn Array, rows: &[Range<usize>]) -> Option<NullBuffer> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0)?;
    let mut copies = BooleanBufferBuilder::new(count(rows));
    rows.iter().cloned().flatten().for_each(|row| copies.append(nulls.is_valid(row)));
    Some(copies.finish().into())
}

/// The offsets of the copied rows, and the ranges of their items.
fn offsets(offsets: &[i32], rows: &[Range<usize>]) -> (OffsetBuffer<i32>, Vec<Range<usize>>) {
    if offsets.first() == offsets.last() {
        return (OffsetBuffer::new_zeroed(count(rows)), Vec::new());
    }
    let (mut copies, mut items, mut end) = (Vec::with_capacity(count(rows) + 1), Vec::with_capacity(rows.len()), 0i32);
    copies.push(0);
    for rows in rows {
        let (first, last) = (offsets[rows.start], offsets[rows.end]);
        let start = end;
        end = start.checked_add(last - first).expect("the offsets fit");
        copies.extend(offsets[rows.start + 1..=rows.end].iter().map(|offset| start + (offset - first)));
        items.extend((first < last).then_some(first as usize..last as usize));
    }
    (OffsetBuffer::new(copies.into()), items)
}

fn structs(array: &StructArray, rows: &[Range<usize>]) -> StructArray {
    let columns = array.columns().iter().map(|column| repeat(column, rows)).collect();
    StructArray::try_new_with_length(array.fields().clone(), columns, nulls(array, rows), count(rows))
        .expect("copies match their fields")
}

fn bytes<T: ByteArrayType<Offset = i32>>(array: &GenericByteArray<T>, rows: &[Range<usize>]) -> GenericByteArray<T> {
    let (offsets, ranges) = offsets(array.offsets(), rows);
    let mut values = Vec::with_capacity(count(&ranges));
    ranges.into_iter().for_each(|range| values.extend_from_slice(&array.value_data()[range]));
    GenericByteArray::new(offsets, values.into(), nulls(array, rows))
}
