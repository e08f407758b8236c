//! An input file: its footer, and its column chunks as bytes.

use std::fmt;
use std::sync::Arc;

use arrow_schema::Schema;
use bytes::Bytes;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::ColumnOrder;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::{ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::page_index::{column_index::ColumnIndexMetaData, offset_index::OffsetIndexMetaData};
use parquet::file::reader::ChunkReader;

use super::Compaction;
use crate::error::{Error, ErrorKind, Result};
use crate::read::parquet::hints::{PANDAS_SCHEMA, SPARK_SCHEMA};
use crate::read::parquet::{Footer, weight};
use crate::read::source::Source;
use crate::read::{ReadOptions, damaged, guarded};

/// A Parquet file whose footer has been read, as an input of a [`Compaction`]. A clone shares the footer.
#[derive(Clone)]
pub struct ParquetFile {
    pub(super) name: String,
    pub(super) footer: Arc<Footer>,
    pub(super) schema: Schema,
    /// Why Arrow has no types for its columns, if so. It then merges only with files that are spelt like it.
    pub(super) untyped: Option<String>,
}

/// One column of one row group. Its page offsets count from the start of `pages`.
pub struct Chunk {
    pub pages: Bytes,
    pub metadata: ColumnChunkMetaData,
    /// The order in which the statistics and the column index compare values.
    pub order: ColumnOrder,
    /// Whether the lower and the upper bound are values of the chunk.
    pub exact_bounds: [bool; 2],
    pub column_index: Option<ColumnIndexMetaData>,
    pub offset_index: Option<OffsetIndexMetaData>,
    pub bloom_filter: Option<Sbbf>,
}

/// What only copying needs of a footer.
pub struct Details {
    /// With the page indexes.
    indexed: ParquetMetaData,
    exact_bounds: Vec<[bool; 2]>,
}

impl ParquetFile {
    /// Reads the footer of `file`, which may be a `File` or `Bytes`. Errors call it `name`.
    pub fn open(
        name: impl Into<String>,
        file: impl ChunkReader + 'static,
        options: ReadOptions,
    ) -> Result<Self, Error> {
        let name = name.into();
        let unreadable = |error: Error| error.within(format_args!("{name} can't be read as Parquet"));
        let footer = guarded(|| Footer::read(Source::new(file), options)).map_err(unreadable)?;
        let (schema, untyped) = match guarded(|| footer.declared_schema()) {
            Ok(schema) => (schema, None),
            Err(error) if error.kind() == ErrorKind::Limit => return Err(unreadable(error)),
            Err(error) => (Schema::empty(), Some(format!("{name}: can't read the schema: {error}"))),
        };
        Ok(Self { name, footer: footer.into(), schema, untyped })
    }

    /// The columns, as [`TableReader::declared_schema`](crate::TableReader::declared_schema) gives them. There are none
    /// if Arrow has no type for one.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.footer.row_groups().map(|group| self.footer.rows(group)).sum()
    }

    /// The number of row groups that hold rows.
    pub fn row_groups(&self) -> usize {
        self.footer.row_groups().count()
    }

    /// Whether the two files have one schema, so that [`Compaction::copy`] takes them together.
    pub fn has_schema_of(&self, other: &Self) -> bool {
        self.is_spelt_like(other) || Compaction::copy(&[self.clone(), other.clone()]).is_ok()
    }

    /// Whether all that goes into the two files' schemas is the very same.
    pub(super) fn is_spelt_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.footer, &other.footer);
        a.metadata.file_metadata().schema().get_fields() == b.metadata.file_metadata().schema().get_fields()
            && [ARROW_SCHEMA_META_KEY, SPARK_SCHEMA, PANDAS_SCHEMA].iter().all(|key| a.value(key) == b.value(key))
            && a.calendar() == b.calendar()
    }

    /// Runs `read`, and names the file in its error.
    pub(super) fn guarded<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        guarded(read).map_err(|error| error.within(&self.name))
    }

    /// Runs `read`, and names the chunk in its error.
    pub(super) fn in_chunk<T>(&self, group: usize, column: usize, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.guarded(|| guarded(read).map_err(|error| error.within(self.footer.place(group, column))))
    }

    pub(super) fn details(&self) -> Result<Details> {
        self.guarded(|| {
            let reader = ParquetMetaDataReader::new_with_metadata(self.footer.metadata.clone());
            let mut reader = reader.with_page_index_policy(PageIndexPolicy::Optional);
            reader.read_page_indexes(&self.footer.source)?;
            Ok(Details { indexed: reader.finish()?, exact_bounds: self.footer.exact_bounds()? })
        })
    }

    /// Reads a chunk with all that describes it.
    pub(super) fn chunk(&self, details: &Details, group: usize, column: usize) -> Result<Chunk> {
        let indexed = &details.indexed;
        let (source, (range, metadata)) = (&self.footer.source, self.footer.locate(group, column)?);
        let length = range.end - range.start;
        let pages = source.get_bytes(range.start, length as usize)?;
        // A file that no reader could open must not spoil the merged one.
        weight::headers(&pages, 0..length, metadata.num_values())?;

        let indexes = indexed.page_index_for_row_group(group);
        let mut offset_index = indexes.offset_index(column).cloned();
        for page in offset_index.iter_mut().flat_map(|index| &mut index.page_locations) {
            if !range.contains(&(page.offset as u64)) {
                return Err(damaged("its offset index points outside its pages"));
            }
            page.offset -= range.start as i64;
        }
        let bloom_filter = Sbbf::read_from_column_chunk(indexed.row_group(group).column(column), source);
        Ok(Chunk {
            pages,
            metadata,
            order: indexed.file_metadata().column_order(column),
            exact_bounds: details.exact_bounds[group * self.footer.columns().len() + column],
            column_index: indexes.column_index(column).cloned(),
            offset_index,
            bloom_filter: bloom_filter.map_err(|error| Error::from(error).within("its bloom filter is damaged"))?,
        })
    }
}

impl fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParquetFile").field("name", &self.name).finish_non_exhaustive()
    }
}
