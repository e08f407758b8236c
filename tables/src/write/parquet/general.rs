//! Row groups of any type and depth, by the `parquet` crate's own column writers.

use std::io::Write;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;

use super::chunk::suit_readers;
use crate::error::Result;

/// The crate takes memory for every column's dictionary at once, so a wider table gets none.
pub const MOST_DICTIONARIES: usize = 1000;

pub fn write<W: Write + Send>(
    file: &mut SerializedFileWriter<W>,
    factory: &ArrowRowGroupWriterFactory,
    batches: &[RecordBatch],
) -> Result<()> {
    let mut writers = factory.create_column_writers(file.flushed_row_groups().len())?;
    for batch in batches {
        let mut writers = writers.iter_mut();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            for (leaf, writer) in compute_leaves(field, column)?.iter().zip(&mut writers) {
                writer.write(leaf)?;
            }
        }
    }
    let mut group = file.next_row_group()?;
    for writer in writers {
        let mut chunk = writer.close()?;
        suit_readers(chunk.close_mut())?;
        chunk.append_to_row_group(&mut group)?;
    }
    group.close()?;
    Ok(())
}
