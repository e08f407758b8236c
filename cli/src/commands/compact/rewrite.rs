//! Re-encodes runs of small row groups as one.
//!
//! Values pass through as Parquet's physical types, never as Arrow's, so every logical type survives as it is.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parquet::basic::{Compression, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type, Int96Type,
};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::footer::our_order;
use super::merged::MergedFile;
use super::source::{Chunk, Source};
use crate::table::guarded;
use crate::threads;

/// The most bytes of uncompressed pages that go into one row group. It bounds memory when rows are wide.
const ROW_GROUP_BYTES: i64 = 256 << 20;
const ROWS_AT_ONCE: usize = 4096;

/// Consecutive row groups that become one.
#[derive(Default)]
pub struct Stretch<'a> {
    members: Vec<(&'a Source, usize)>,
    rows: i64,
    bytes: i64,
}

/// Joins row groups in order while they fit. None is split.
pub fn runs(sources: &[Source], max_rows: i64) -> Vec<Stretch<'_>> {
    let mut runs: Vec<Stretch> = Vec::new();
    for source in sources {
        for group in source.row_groups() {
            let metadata = source.metadata.row_group(group);
            let (rows, bytes) = (metadata.num_rows(), metadata.total_byte_size().max(0));
            match runs.last_mut() {
                Some(run) if rows <= max_rows - run.rows && bytes <= ROW_GROUP_BYTES - run.bytes => {
                    run.members.push((source, group));
                    run.rows += rows;
                    run.bytes += bytes;
                }
                _ => runs.push(Stretch { members: vec![(source, group)], rows, bytes }),
            }
        }
    }
    runs
}

impl Stretch<'_> {
    /// The size of its pages in the inputs.
    pub fn stored_bytes(&self) -> u64 {
        self.members.iter().map(|&(source, group)| source.metadata.row_group(group).compressed_size() as u64).sum()
    }

    /// Encodes the columns side by side and appends them as one row group.
    pub fn write(
        &self,
        schema: &SchemaDescriptor,
        codec: Compression,
        threads: usize,
        out: &mut MergedFile<impl Write>,
    ) -> Result<()> {
        let columns = (0..schema.num_columns()).collect();
        let encode = |(): &mut (), column| self.encode(column, schema.column(column), codec);
        threads::map_in_order(threads, columns, encode, |chunk| out.append(chunk))?;
        out.end_row_group(self.rows, None)
    }

    fn encode(&self, column: usize, descriptor: ColumnDescPtr, codec: Compression) -> Result<Chunk> {
        let mut properties = WriterProperties::builder().set_compression(codec);
        let stored = |&(source, group): &(&Source, usize)| {
            source.metadata.row_group(group).column(column).bloom_filter_offset().is_some()
        };
        if self.members.iter().any(stored) {
            properties = properties.set_bloom_filter_enabled(true);
        }
        let recode = match descriptor.physical_type() {
            Type::BOOLEAN => Self::recode::<BoolType>,
            Type::INT32 => Self::recode::<Int32Type>,
            Type::INT64 => Self::recode::<Int64Type>,
            Type::INT96 => Self::recode::<Int96Type>,
            Type::FLOAT => Self::recode::<FloatType>,
            Type::DOUBLE => Self::recode::<DoubleType>,
            Type::BYTE_ARRAY => Self::recode::<ByteArrayType>,
            Type::FIXED_LEN_BYTE_ARRAY => Self::recode::<FixedLenByteArrayType>,
        };
        let mut pages = TrackedWrite::new(Vec::new());
        let closed = recode(self, column, &descriptor, properties.build(), &mut pages)?;
        Ok(Chunk {
            pages: pages.into_inner()?.into(),
            metadata: closed.metadata,
            order: our_order(&descriptor),
            column_index: closed.column_index,
            offset_index: closed.offset_index,
            bloom_filter: closed.bloom_filter,
        })
    }

    fn recode<T: DataType>(
        &self,
        column: usize,
        descriptor: &ColumnDescPtr,
        properties: WriterProperties,
        pages: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<ColumnCloseResult> {
        let pages = Box::new(SerializedPageWriter::new(pages));
        let mut writer = ColumnWriterImpl::<T>::new(descriptor.clone(), Arc::new(properties), pages);
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        let mut copy = |source: &Source, group| {
            let mut left = source.metadata.row_group(group).num_rows();
            let pages = source.pages(&source.open()?, group, column)?.page_reader(left)?;
            let mut reader = ColumnReaderImpl::<T>::new(descriptor.clone(), Box::new(pages));
            loop {
                values.clear();
                definitions.clear();
                repetitions.clear();
                let (rows, ..) =
                    reader.read_records(ROWS_AT_ONCE, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
                if rows == 0 {
                    ensure!(left == 0, "its pages don't hold as many rows as the footer says");
                    return Ok(());
                }
                left -= rows as i64;
                let definitions = (descriptor.max_def_level() > 0).then_some(&definitions[..]);
                let repetitions = (descriptor.max_rep_level() > 0).then_some(&repetitions[..]);
                writer.write_batch(&values, definitions, repetitions)?;
            }
        };
        for &(source, group) in &self.members {
            guarded(|| copy(source, group)).with_context(|| source.place(group, column))?;
        }
        Ok(writer.close()?)
    }
}
