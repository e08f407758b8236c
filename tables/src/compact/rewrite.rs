//! Re-encodes stretches of small row groups as one.
//!
//! Values pass through as Parquet's physical types, never as Arrow's, so every logical type survives as it is. Pages are
//! `PLAIN` or dictionary-encoded, like those of a new table.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{ColumnOrder, Compression, Type};
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type, Int96Type,
};
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::layout::Feed;
use super::merged::MergedFile;
use super::source::{Chunk, ParquetFile};
use crate::error::Result;
use crate::read::parquet::weight::Weight;
use crate::threads;
use crate::write::parquet::suit_readers;

/// The most bytes of uncompressed pages that go into one row group. It bounds memory when rows are wide.
const ROW_GROUP_BYTES: u64 = 256 << 20;

/// A row group of an input.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub file: &'a ParquetFile,
    pub group: usize,
    /// For each leaf of the merged schema.
    pub feeds: &'a [Feed],
}

/// Consecutive row groups that become one.
#[derive(Default)]
pub struct Stretch<'a> {
    members: Vec<Member<'a>>,
    rows: u64,
    bytes: u64,
}

/// Joins row groups in order while they fit. None is split.
pub fn stretches<'a>(members: impl Iterator<Item = Member<'a>>, max_rows: u64) -> Vec<Stretch<'a>> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for member in members {
        let metadata = member.file.footer.metadata.row_group(member.group);
        let (rows, bytes) = (metadata.num_rows() as u64, metadata.total_byte_size().max(0) as u64);
        match stretches.last_mut() {
            Some(stretch) if stretch.rows + rows <= max_rows && stretch.bytes + bytes <= ROW_GROUP_BYTES => {
                stretch.members.push(member);
                stretch.rows += rows;
                stretch.bytes += bytes;
            }
            _ => stretches.push(Stretch { members: vec![member], rows, bytes }),
        }
    }
    stretches
}

impl Stretch<'_> {
    /// The size of its pages in the inputs.
    pub fn stored_bytes(&self) -> u64 {
        let size = |member: &Member| member.file.footer.metadata.row_group(member.group).compressed_size() as u64;
        self.members.iter().map(size).sum()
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
        out.end_row_group(self.rows as i64, None)
    }

    fn encode(&self, column: usize, descriptor: ColumnDescPtr, codec: Compression) -> Result<Chunk> {
        let (mut weights, mut has_bloom_filter, mut repeated_bytes) = (Vec::new(), false, 0_u64);
        for &Member { file, group, feeds } in &self.members {
            let Feed { column, is_missing, .. } = feeds[column];
            let weight = file.in_chunk(group, column, || Weight::of(&file.footer, group, column))?;
            if !is_missing {
                has_bloom_filter |=
                    file.footer.metadata.row_group(group).column(column).bloom_filter_offset().is_some();
                repeated_bytes = repeated_bytes.saturating_add(weight.repeated_bytes);
            }
            weights.push(weight);
        }
        let mut properties = WriterProperties::builder()
            .set_compression(codec)
            .set_bloom_filter_enabled(has_bloom_filter)
            .set_statistics_truncate_length(None);
        // Giving up on a large dictionary would write out every repeat of the inputs' long values.
        if repeated_bytes > ROW_GROUP_BYTES {
            properties = properties.set_dictionary_page_size_limit(ROW_GROUP_BYTES as usize);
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
        let mut closed = recode(self, column, weights, &descriptor, properties.build(), &mut pages)?;
        suit_readers(&mut closed)?;
        let (logical, converted) = (descriptor.logical_type_ref(), descriptor.converted_type());
        let exact = |statistics: &Statistics| [statistics.min_is_exact(), statistics.max_is_exact()];
        Ok(Chunk {
            exact_bounds: closed.metadata.statistics().map_or([false; 2], exact),
            pages: pages.into_inner()?.into(),
            metadata: closed.metadata,
            order: ColumnOrder::column_order_for_type(logical, converted, descriptor.physical_type()),
            column_index: closed.column_index,
            offset_index: closed.offset_index,
            bloom_filter: closed.bloom_filter,
        })
    }

    fn recode<T: DataType>(
        &self,
        column: usize,
        weights: Vec<Weight>,
        descriptor: &ColumnDescPtr,
        properties: WriterProperties,
        pages: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<ColumnCloseResult> {
        let pages = Box::new(SerializedPageWriter::new(pages));
        let mut writer = ColumnWriterImpl::<T>::new(descriptor.clone(), Arc::new(properties), pages);
        for (&Member { file, group, feeds }, weight) in self.members.iter().zip(weights) {
            let feed = &feeds[column];
            let mut write = |values: &[T::T], definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>| {
                feed.translate(definitions, repetitions);
                let definitions = (descriptor.max_def_level() > 0).then_some(&definitions[..]);
                let repetitions = (descriptor.max_rep_level() > 0).then_some(&repetitions[..]);
                Ok(writer.write_batch(values, definitions, repetitions).map(drop)?)
            };
            file.in_chunk(group, feed.column, || match feed.is_missing {
                true => file
                    .footer
                    .scan_levels(weight, &mut |definitions, repetitions| write(&[], definitions, repetitions)),
                false => file.footer.scan::<T>(weight, write),
            })?;
        }
        Ok(writer.close()?)
    }
}
