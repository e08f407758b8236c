//! Writes a Parquet file out of finished column chunks.
//!
//! The `parquet` crate's own `append_column` would lose each row group's sorting columns, and would label other
//! writers' float statistics with an order that they weren't computed in.

use std::io::Write;
use std::sync::Arc;

use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaDataBuilder, RowGroupMetaData, SortingColumn,
};
use parquet::file::page_index::{column_index::ColumnIndexMetaData, offset_index::OffsetIndexMetaData};
use parquet::file::writer::TrackedWrite;

use super::footer;
use super::source::Chunk;
use crate::error::Result;
use crate::read::damaged;
use crate::read::parquet::MAGIC;
use crate::write::{ColumnSummary, FileSummary};

pub struct MergedFile<W: Write> {
    out: TrackedWrite<W>,
    /// What the footer will say of the whole file. Its row count is not used.
    file: FileMetaData,
    row_groups: Vec<RowGroupMetaData>,
    /// The chunks of the row group being written.
    columns: Vec<ColumnChunkMetaData>,
    /// One entry for each chunk so far.
    indexes: Vec<(Option<ColumnIndexMetaData>, Option<OffsetIndexMetaData>)>,
    /// Each bloom filter follows its row group, whose chunks stay adjacent for readers that fetch it whole.
    bloom_filters: Vec<(usize, Sbbf)>,
}

impl<W: Write> MergedFile<W> {
    pub fn new(out: W, file: FileMetaData) -> Result<Self> {
        let mut out = TrackedWrite::new(out);
        out.write_all(MAGIC)?;
        Ok(Self { out, file, row_groups: vec![], columns: vec![], indexes: vec![], bloom_filters: vec![] })
    }

    fn position(&self) -> i64 {
        self.out.bytes_written() as i64
    }

    /// Appends the next column of the current row group.
    pub fn append(&mut self, mut chunk: Chunk) -> Result<()> {
        let (start, column) = (self.position(), self.columns.len());
        self.out.write_all(&chunk.pages)?;

        // Built afresh, so that it has the merged schema's path and none of the old file's offsets.
        let old = &chunk.metadata;
        let mut new = ColumnChunkMetaData::builder(self.file.schema_descr().column(column))
            .set_compression_codec(old.compression_codec())
            .set_encodings_mask(*old.encodings_mask())
            .set_num_values(old.num_values())
            .set_total_compressed_size(old.compressed_size())
            .set_total_uncompressed_size(old.uncompressed_size())
            .set_data_page_offset(start + old.data_page_offset())
            .set_dictionary_page_offset(old.dictionary_page_offset().map(|offset| start + offset))
            .set_unencoded_byte_array_data_bytes(old.unencoded_byte_array_data_bytes())
            .set_repetition_level_histogram(old.repetition_level_histogram().cloned())
            .set_definition_level_histogram(old.definition_level_histogram().cloned());
        if let Some(encodings) = old.page_encoding_stats() {
            new = new.set_page_encoding_stats(encodings.clone());
        }
        if let Some(bounds) = old.geo_statistics() {
            new = new.set_geo_statistics(Box::new(bounds.clone()));
        }
        if let Some(statistics) = footer::statistics(&chunk) {
            new = new.set_statistics(statistics);
        }
        if !footer::bounds_hold(&chunk) {
            chunk.column_index = None;
        }
        self.columns.push(new.build()?);

        for page in chunk.offset_index.iter_mut().flat_map(|index| &mut index.page_locations) {
            page.offset += start;
        }
        self.indexes.push((chunk.column_index, chunk.offset_index));
        self.bloom_filters.extend(chunk.bloom_filter.map(|filter| (column, filter)));
        Ok(())
    }

    pub fn end_row_group(&mut self, rows: i64, sorted_by: Option<Vec<SortingColumn>>) -> Result<()> {
        let mut columns = std::mem::take(&mut self.columns);
        let start = self.position() - columns.iter().map(ColumnChunkMetaData::compressed_size).sum::<i64>();
        for (column, filter) in std::mem::take(&mut self.bloom_filters) {
            let offset = self.position();
            filter.write(&mut self.out)?;
            let length = (self.position() - offset) as i32;
            let builder = columns[column].clone().into_builder();
            columns[column] =
                builder.set_bloom_filter_offset(Some(offset)).set_bloom_filter_length(Some(length)).build()?;
        }
        let bytes = columns.iter().map(ColumnChunkMetaData::uncompressed_size).fold(0, i64::saturating_add);
        let row_group = RowGroupMetaData::builder(self.file.schema_descr_ptr())
            .set_column_metadata(columns)
            .set_num_rows(rows)
            .set_total_byte_size(bytes)
            .set_sorting_columns(sorted_by)
            .set_file_offset(start)
            .set_ordinal(self.row_groups.len() as i32);
        self.row_groups.push(row_group.build()?);
        Ok(())
    }

    /// Writes the page indexes and the footer.
    pub fn finish(mut self) -> Result<(W, FileSummary)> {
        let (groups, width) = (self.row_groups.len(), self.file.schema_descr().num_columns());
        let rows = self.row_groups.iter().try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()));
        let rows = rows.ok_or_else(|| damaged("the inputs claim more rows than Parquet can count"))?;
        let columns = ColumnSummary::of_row_groups(self.file.schema_descr(), &self.row_groups);
        let mut indexes = PageIndexBuilder::try_new(groups, width)?;
        for (at, (column_index, offset_index)) in self.indexes.into_iter().enumerate() {
            if let Some(index) = column_index {
                indexes.try_put_column_index(index, at / width, at % width)?;
            }
            if let Some(index) = offset_index {
                indexes.try_put_offset_index(index, at / width, at % width)?;
            }
        }
        let metadata = ParquetMetaDataBuilder::new(self.file)
            .set_row_groups(self.row_groups)
            .set_page_index(Some(Arc::new(indexes.try_build()?)))
            .build();

        let footer = footer::encode(&metadata, self.out.bytes_written())?;
        self.out.write_all(&footer)?;
        self.out.flush()?;
        let summary = FileSummary::new(rows as u64, self.out.bytes_written() as u64, columns);
        Ok((self.out.into_inner()?, summary))
    }
}
