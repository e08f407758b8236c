//! The columns that no single field holds.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, StringArray, StructArray, make_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Fields};
use zeroparser::internal::wire::Portable;

use crate::Strings;
use crate::decode::block::{Block, Chunk, Width};
use crate::decode::column::{Column, Conversion};
use crate::decode::convert::{Relayout, layout};
use crate::decode::store::{Nested, Store, Zeros};
use crate::decode::table::Member;

/// The path of the column that [`with_service_name`] adds.
pub(super) const SERVICE_NAME: &str = "resource.service_name";

/// A log record's own time or, as the specification advises where it has none, when it was observed.
pub(super) fn first_time(own: &dyn Array, observed: &dyn Array) -> ArrayRef {
    let parts = [own.to_data(), observed.to_data()];
    let first = |row| parts.iter().find(|part| part.is_valid(row)).map(|part| part.buffer::<i64>(0)[row]);
    let counts: Int64Array = (0..own.len()).map(first).collect();
    let times = counts.into_data().into_builder().data_type(own.data_type().clone());
    make_array(times.build().expect("a timestamp is 64 bits"))
}

/// A data point's double, or the double nearest to its integer.
pub(super) fn number(doubles: &dyn Array, integers: &dyn Array) -> ArrayRef {
    let pairs = doubles.as_primitive::<Float64Type>().iter().zip(integers.as_primitive::<Int64Type>());
    Arc::new(pairs.map(|(double, integer)| double.or(integer.map(|integer| integer as f64))).collect::<Float64Array>())
}

/// Adds to the struct of a resource its attribute `service.name`. It is found once for each
/// resource, before that is copied onto its rows.
pub(super) fn with_service_name(resource: Member, strings: Strings) -> Member {
    let DataType::Struct(own) = resource.field.data_type() else { return resource };
    let name = Arc::new(Field::new("service_name", layout(strings, true), true));
    let fields: Fields = own.iter().cloned().chain([name]).collect();
    let field = resource.field.with_data_type(DataType::Struct(fields.clone()));
    let store = Store::Nested(Box::new(NamedResource { resource: resource.column, fields, layout: Relayout(strings) }));
    Member { field, feed: resource.feed, column: Column::new(store, false) }
}

struct NamedResource {
    resource: Column,
    fields: Fields,
    layout: Relayout,
}

fn text(array: &dyn Array, row: usize) -> &str {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(row),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row),
        _ => array.as_string_view().value(row),
    }
}

impl Nested for NamedResource {
    fn width(&self) -> Width {
        self.resource.width().and(Width::fixed(5)).and(self.layout.width())
    }

    fn append_chunk(&mut self, chunk: Chunk, block: &mut Block) {
        let spent = block.budget.spent;
        self.resource.append(Portable, chunk, block);
        // The name is no longer than the attributes that hold it.
        _ = block.budget.charge(block.budget.spent - spent, 0);
    }

    fn remove(&mut self, ranges: &[Range<usize>]) {
        self.resource.remove(ranges);
    }

    fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        let resources = self.resource.finish(rows, zeros);
        let attributes = resources.as_struct().column_by_name("attributes").expect("they were selected").as_map();
        let name = |ends: &[i32]| {
            let entry =
                (ends[0] as usize..ends[1] as usize).find(|&entry| text(attributes.keys(), entry) == "service.name");
            entry.map(|entry| text(attributes.values(), entry))
        };
        let names: StringArray = attributes.offsets().windows(2).map(name).collect();
        let columns = [resources.as_struct().columns(), &[self.layout.convert(Arc::new(names))]].concat();
        Arc::new(StructArray::new(self.fields.clone(), columns, nulls))
    }
}
