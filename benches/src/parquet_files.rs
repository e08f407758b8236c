//! Our Parquet writer and the `parquet` crate's, on the same batches with the same settings.
//!
//! Both write zstd at level 1 on one thread, with `PLAIN` and dictionary pages, statistics and page indexes.

use std::io;

use anyhow::Result;
use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use zeroparser_arrow::DecoderBuilder;
use zeroparser_tables::{Format, WriteOptions};

use crate::race::Setup;
use crate::workload::Workload;

/// Writes the batches that `builder` decodes with `write`, which counts the rows.
pub(crate) fn pass(workload: &Workload, builder: DecoderBuilder, write: fn(&[RecordBatch]) -> Result<u64>) -> Setup {
    let workload = workload.clone();
    Box::new(move || {
        let batches = crate::ours::batches(&workload, &builder)?;
        Ok(Box::new(move || write(&batches)))
    })
}

pub(crate) fn ours(batches: &[RecordBatch]) -> Result<u64> {
    let mut writer = WriteOptions::new(Format::Parquet).open(io::sink(), batches[0].schema_ref())?;
    batches.iter().try_for_each(|batch| writer.write(batch.clone()))?;
    Ok(writer.finish()?.1.rows())
}

pub(crate) fn arrow_writer(batches: &[RecordBatch]) -> Result<u64> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_data_page_size_limit(512 << 10)
        .set_data_page_row_count_limit(usize::MAX)
        .build();
    let mut writer = ArrowWriter::try_new(io::sink(), batches[0].schema(), Some(properties))?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.close()?.file_metadata().num_rows() as u64)
}
