//! The writers, through their public interface. The seeded property `pages` covers Parquet's pages and indexes.

mod limits;
mod parquet_files;
mod warnings;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ListArray, RecordBatch};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use bytes::Bytes;
use zeroparser_tables::{Error, FileSummary, WriteOptions};

/// A batch whose columns are `c0`, `c1` and so on.
fn table<const N: usize>(columns: [ArrayRef; N]) -> RecordBatch {
    RecordBatch::try_from_iter((0..).map(|number| format!("c{number}")).zip(columns)).unwrap()
}

/// Lists of `length` items each.
fn lists(items: ArrayRef, length: usize) -> ArrayRef {
    let item = Arc::new(Field::new("item", items.data_type().clone(), true));
    Arc::new(ListArray::new(item, OffsetBuffer::from_lengths(vec![length; items.len() / length]), items, None))
}

fn write(options: &WriteOptions, batch: &RecordBatch) -> Result<(Bytes, FileSummary), Error> {
    let mut writer = options.open(Vec::new(), &batch.schema())?;
    writer.write(batch.clone())?;
    writer.finish().map(|(file, summary)| (file.into(), summary))
}
