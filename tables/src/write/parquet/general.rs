//! Row groups of any type and depth, by the `parquet` crate's own column writers.

use std::io::Write;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;

use crate::error::Result;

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
        writer.close()?.append_to_row_group(&mut group)?;
    }
    group.close()?;
    Ok(())
}
