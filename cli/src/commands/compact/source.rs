//! An input file: its footer, and its column chunks as bytes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use parquet::basic::ColumnOrder;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::PageReader;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
};
use parquet::file::page_index::{column_index::ColumnIndexMetaData, offset_index::OffsetIndexMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::table::guarded;

/// The bytes that begin and end a Parquet file.
pub const MAGIC: &[u8] = b"PAR1";

/// A Parquet file. It isn't held open, as there can be more inputs than file descriptors.
pub struct Source {
    pub path: PathBuf,
    pub metadata: ParquetMetaData,
}

/// One column of one row group. Its page offsets count from the start of `pages`.
pub struct Chunk {
    pub pages: Bytes,
    pub metadata: ColumnChunkMetaData,
    /// The order in which the statistics and the column index compare values.
    pub order: ColumnOrder,
    pub column_index: Option<ColumnIndexMetaData>,
    pub offset_index: Option<OffsetIndexMetaData>,
    pub bloom_filter: Option<Sbbf>,
}

impl Source {
    /// Reads the footer and the page indexes.
    pub fn read(path: &Path) -> Result<Self> {
        let file = open(path)?;
        let reader = ParquetMetaDataReader::new()
            .with_page_index_policy(PageIndexPolicy::Optional)
            .with_metadata_options(Some(ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false)));
        let metadata = guarded(|| Ok(reader.parse_and_finish(&file)?))
            .with_context(|| format!("{} can't be read as Parquet", path.display()))?;
        Ok(Self { path: path.to_owned(), metadata })
    }

    pub fn open(&self) -> Result<File> {
        open(&self.path)
    }

    /// The row groups that hold rows. Writers leave arbitrary offsets in the others.
    pub fn row_groups(&self) -> impl Iterator<Item = usize> {
        (0..self.metadata.num_row_groups()).filter(|&group| self.metadata.row_group(group).num_rows() > 0)
    }

    /// Names a column chunk in an error.
    pub fn place(&self, group: usize, column: usize) -> String {
        let name = self.metadata.row_group(group).column(column).column_path().string();
        format!("{}: row group {group}, column {name:?}", self.path.display())
    }

    /// Reads a chunk's pages, without its indexes and bloom filter.
    pub fn pages(&self, file: &File, group: usize, column: usize) -> Result<Chunk> {
        let metadata = self.metadata.row_group(group).column(column);
        if let Some(other) = metadata.file_path().filter(|path| !path.is_empty()) {
            bail!("its pages are in another file, {other:?}");
        }
        // Some writers give a dictionary offset of zero to a chunk that has no dictionary.
        let dictionary = metadata.dictionary_page_offset().filter(|&offset| offset > 0);
        let start = dictionary.unwrap_or(metadata.data_page_offset());
        let length = metadata.compressed_size();
        let end = start.checked_add(length).filter(|&end| start >= MAGIC.len() as i64 && end as u64 <= file.len());
        ensure!(
            end.is_some_and(|end| (start..end).contains(&metadata.data_page_offset())),
            "the footer puts its pages outside the file"
        );
        let metadata = metadata
            .clone()
            .into_builder()
            .set_dictionary_page_offset(dictionary.map(|_| 0))
            .set_data_page_offset(metadata.data_page_offset() - start)
            .build()?;
        Ok(Chunk {
            pages: file.get_bytes(start as u64, usize::try_from(length)?)?,
            metadata,
            order: self.metadata.file_metadata().column_order(column),
            column_index: None,
            offset_index: None,
            bloom_filter: None,
        })
    }

    /// Reads a chunk with all that describes it.
    pub fn chunk(&self, file: &File, group: usize, column: usize) -> Result<Chunk> {
        let mut chunk = self.pages(file, group, column)?;
        let row_group = self.metadata.row_group(group);
        chunk.check_page_headers(row_group.num_rows()).context("its pages are damaged or encrypted")?;

        let stored = row_group.column(column);
        let start = stored.data_page_offset() - chunk.metadata.data_page_offset();
        let indexes = self.metadata.page_index_for_row_group(group);
        chunk.column_index = indexes.column_index(column).cloned();
        chunk.offset_index = indexes.offset_index(column).cloned();
        for page in chunk.offset_index.iter_mut().flat_map(|index| &mut index.page_locations) {
            page.offset = page.offset.saturating_sub(start);
            ensure!((0..stored.compressed_size()).contains(&page.offset), "its offset index points outside its pages");
        }
        chunk.bloom_filter = Sbbf::read_from_column_chunk(stored, file).context("its bloom filter is damaged")?;
        Ok(chunk)
    }
}

impl Chunk {
    pub fn page_reader(&self, rows: i64) -> Result<impl PageReader + use<>> {
        Ok(SerializedPageReader::new(Arc::new(self.pages.clone()), &self.metadata, usize::try_from(rows)?, None)?)
    }

    /// Steps from header to header, so that a file which no reader could open doesn't spoil the merged one.
    fn check_page_headers(&self, rows: i64) -> Result<()> {
        let mut pages = self.page_reader(rows)?;
        let mut values = 0_usize;
        while let Some(page) = pages.peek_next_page()? {
            values = values.saturating_add(page.num_levels.unwrap_or(0));
            pages.skip_next_page()?;
        }
        let expected = self.metadata.num_values();
        ensure!(i64::try_from(values) == Ok(expected), "they hold {values} values, and the footer says {expected}");
        Ok(())
    }
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("can't open {}", path.display()))
}
