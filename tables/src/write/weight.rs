//! What rows take once a writer spells them out.
//!
//! That can be far more than their batch takes: views, runs and dictionary keys repeat a value for a few bytes each, and a
//! null that takes a bit in a batch takes its column's name in JSON.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int16Type, Int32Type, Int64Type, RunEndIndexType};
use arrow_array::{Array, GenericListViewArray, OffsetSizeTrait, RecordBatch, RunArray};
use arrow_schema::{DataType, FieldRef};
use zeroparser_arrow::internal::longest;

use crate::nested::{items, span};

/// The length or offset of a string or a list.
const LENGTH_BYTES: usize = 4;

/// The quotes and separators of a JSON member, with `null`.
const MEMBER_BYTES: usize = 8;

/// What is counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Values,
    /// The values, and the name of each member of each struct.
    NamedValues,
}

/// Whether many values of this type can share their bytes.
pub fn shares_values(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(data_type, Utf8View | BinaryView | Dictionary(..) | ListView(_) | LargeListView(_) | RunEndEncoded(..))
}

impl Scale {
    /// The most rows from the start of `rows` that weigh at most `most`, and their weight. It takes at least one row.
    pub fn take(self, batch: &RecordBatch, rows: Range<usize>, most: usize) -> (usize, usize) {
        let weigh =
            |count| self.of_members(batch.schema_ref().fields(), batch.columns(), rows.start..rows.start + count);
        if rows.start == 0
            && let weight = weigh(rows.len())
            && weight <= most
        {
            return (rows.len(), weight);
        }
        let count = longest(rows.len(), |count| weigh(count) <= most).max(1);
        (count, weigh(count))
    }

    /// About how many bytes `rows` of `array` take.
    pub fn weigh(self, array: &dyn Array, rows: Range<usize>) -> usize {
        fn strings<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> usize {
            LENGTH_BYTES * rows.len() + span(offsets, rows).len()
        }
        let views = |views: &[u128]| views.iter().map(|&view| LENGTH_BYTES + view as u32 as usize).sum();
        if rows.is_empty() || array.null_count() == array.len() {
            return 0;
        }
        if let Some((items, spanned)) = items(array, rows.clone()) {
            return self.weigh(items, spanned).saturating_add(LENGTH_BYTES * rows.len());
        }
        match array.data_type() {
            DataType::Struct(fields) => self.of_members(fields, array.as_struct().columns(), rows),
            DataType::Utf8 => strings(array.as_string::<i32>().value_offsets(), rows),
            DataType::Binary => strings(array.as_binary::<i32>().value_offsets(), rows),
            DataType::LargeUtf8 => strings(array.as_string::<i64>().value_offsets(), rows),
            DataType::LargeBinary => strings(array.as_binary::<i64>().value_offsets(), rows),
            DataType::Utf8View => views(&array.as_string_view().views()[rows]),
            DataType::BinaryView => views(&array.as_binary_view().views()[rows]),
            DataType::Dictionary(..) => self.of_keys(&array.slice(rows.start, rows.len())),
            DataType::ListView(_) => self.of_list_views(array.as_list_view::<i32>(), rows),
            DataType::LargeListView(_) => self.of_list_views(array.as_list_view::<i64>(), rows),
            DataType::RunEndEncoded(ends, _) => match ends.data_type() {
                DataType::Int16 => self.of_runs(array.as_run::<Int16Type>(), rows),
                DataType::Int32 => self.of_runs(array.as_run::<Int32Type>(), rows),
                _ => self.of_runs(array.as_run::<Int64Type>(), rows),
            },
            DataType::FixedSizeBinary(width) => *width as usize * rows.len(),
            other => other.primitive_width().unwrap_or(1) * rows.len(),
        }
    }

    fn of_members(self, fields: &[FieldRef], columns: &[impl Array], rows: Range<usize>) -> usize {
        let names = match self {
            Self::Values => 0,
            Self::NamedValues => fields.iter().map(|field| field.name().len() + MEMBER_BYTES).sum(),
        };
        let values = columns.iter().map(|column| self.weigh(column, rows.clone()));
        values.fold(rows.len().saturating_mul(names), usize::saturating_add)
    }

    /// Even a null item has its levels, in each list that shares it.
    fn of_list_views<O: OffsetSizeTrait>(self, lists: &GenericListViewArray<O>, rows: Range<usize>) -> usize {
        let weigh = |row: usize| {
            let (start, length) = (lists.value_offsets()[row].as_usize(), lists.value_sizes()[row].as_usize());
            self.weigh(lists.values(), start..start + length).saturating_add(LENGTH_BYTES * (1 + length))
        };
        rows.map(weigh).fold(0, usize::saturating_add)
    }

    fn of_runs<R: RunEndIndexType>(self, runs: &RunArray<R>, rows: Range<usize>) -> usize {
        let places = rows.map(|row| runs.get_physical_index(row));
        places.map(|place| self.weigh(runs.values(), place..place + 1)).fold(0, usize::saturating_add)
    }

    fn of_keys(self, array: &dyn Array) -> usize {
        let dictionary = array.as_any_dictionary();
        let values = dictionary.values();
        if values.is_empty() {
            return 0;
        }
        let keys = dictionary.normalized_keys().into_iter().enumerate();
        let nulls = array.nulls();
        let keys = keys.filter(|&(row, _)| nulls.is_none_or(|nulls| nulls.is_valid(row))).map(|(_, key)| key);
        match values.as_string_opt::<i32>() {
            Some(strings) => keys.map(|key| LENGTH_BYTES + strings.value_length(key) as usize).sum(),
            None => keys.map(|key| self.weigh(values, key..key + 1)).sum(),
        }
    }
}
