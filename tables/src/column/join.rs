//! Puts each decoded row beside the other columns of the row that it came from.

use std::iter::Peekable;
use std::sync::Arc;
use std::vec;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, Int64Array, RecordBatch, StringArray, UInt32Array, new_null_array,
};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::take::take;
use zeroparser_arrow::MetaColumn;

use super::layout::{Layout, Origin};
use crate::error::Result;

/// The most bytes that the copies of kept values take in one batch.
const COPIED_BYTES: usize = 64 << 20;

/// A row of the result: its row in the input's batch, and its decoded row unless the payload is null.
pub(super) type Row = (u32, Option<u32>);

/// One batch of the input.
pub(super) struct Join<'a> {
    pub layout: &'a Layout,
    pub file: &'a str,
    /// The number of its first row in the file.
    pub first: u64,
    pub kept: Vec<ArrayRef>,
    /// The rows with a null payload that are still to be given.
    pub nulls: Peekable<vec::IntoIter<u32>>,
}

pub(super) fn null_rows(payloads: &BinaryViewArray) -> Vec<u32> {
    (0..payloads.len() as u32).filter(|&row| payloads.is_null(row as usize)).collect()
}

impl Join<'_> {
    /// The rows of `decoded`, and among them those with a null payload.
    pub fn rows(&mut self, decoded: &RecordBatch) -> Result<Vec<Row>> {
        let records = cast(decoded.column(self.layout.record), &DataType::Int64)?;
        let mut rows = Vec::with_capacity(records.len());
        for (&record, index) in records.as_primitive::<Int64Type>().values().iter().zip(0..) {
            let source = (record as u64 - self.first) as u32;
            rows.extend(std::iter::from_fn(|| self.nulls.next_if(|&null| null < source)).map(|null| (null, None)));
            rows.push((source, Some(index)));
        }
        Ok(rows)
    }

    /// How many of `rows` go into one batch. A record of many rows repeats its kept values, which may be large.
    pub fn fitting(&self, rows: &[Row]) -> Result<usize> {
        let (mut count, mut room) = (0, COPIED_BYTES);
        for run in rows.chunk_by(|a, b| a.0 == b.0) {
            if run.len() > 1 {
                let source = UInt32Array::from(vec![run[0].0]);
                let size = |column| Ok(take(column, &source, None)?.get_buffer_memory_size());
                let bytes = self.kept.iter().map(|column| size(column.as_ref())).sum::<Result<usize>>()?.max(1);
                if run.len() > room / bytes {
                    return Ok((count + room / bytes).max(1));
                }
                room -= run.len() * bytes;
            }
            count += run.len();
        }
        Ok(count)
    }

    /// The batch of `rows`, of which there is at least one.
    pub fn batch(&self, decoded: &RecordBatch, rows: &[Row]) -> Result<RecordBatch> {
        let sources = UInt32Array::from_iter_values(rows.iter().map(|row| row.0));
        let indexes: UInt32Array = rows.iter().map(|row| row.1).collect();
        let is_run = sources.values().windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let has_nulls = indexes.null_count() > 0;
        let column = |(origin, to): (&Origin, &DataType)| match *origin {
            Origin::Kept(place) if is_run => Ok(self.kept[place].slice(sources.value(0) as usize, rows.len())),
            Origin::Kept(place) => take(&self.kept[place], &sources, None),
            Origin::Decoded(place) | Origin::Meta(place, _) if !has_nulls => {
                Ok(decoded.column(place).slice(indexes.value(0) as usize, rows.len()))
            }
            Origin::Decoded(_) if indexes.null_count() == rows.len() => Ok(new_null_array(to, rows.len())),
            Origin::Decoded(place) => take(decoded.column(place), &indexes, None),
            Origin::Meta(_, MetaColumn::File) => cast(&StringArray::new_repeated(self.file, rows.len()), to),
            Origin::Meta(..) => {
                cast(&Int64Array::from_iter_values(rows.iter().map(|row| self.first as i64 + i64::from(row.0))), to)
            }
        };
        let types = self.layout.schema.fields().iter().map(|field| field.data_type());
        let columns = self.layout.origins.iter().zip(types).map(column).collect::<Result<_, _>>()?;
        let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(rows.len()));
        Ok(RecordBatch::try_new_with_options(Arc::clone(&self.layout.schema), columns, &options)?)
    }
}
