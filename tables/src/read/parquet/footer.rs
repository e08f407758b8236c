//! A Parquet file's footer, and the way from it to the pages.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, FooterTail, KeyValue, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::thrift::{BINARY, I32, LIST, STRUCT, TRUE, Thrift, malformed};
use crate::error::{Error, ErrorKind, Result};
use crate::read::source::Source;
use crate::read::{ReadOptions, damaged};

/// The bytes that begin and end a Parquet file.
pub(crate) const MAGIC: &[u8] = b"PAR1";

/// A Parquet file whose footer has been read.
pub(crate) struct Footer {
    pub source: Source,
    pub metadata: ParquetMetaData,
    pub options: ReadOptions,
}

impl Footer {
    pub fn read(source: Source, options: ReadOptions) -> Result<Self> {
        let bytes = footer_bytes(&source)?;
        check_schema(&bytes, &options)?;
        // Given the schema that was checked, the crate passes over any second one.
        let parsing = ParquetMetaDataOptions::new()
            .with_schema(ParquetMetaDataReader::decode_schema(&bytes)?)
            .with_encoding_stats_as_mask(false);
        let metadata = ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&parsing))?;

        // The row groups are what readers go by. A total of zero is left by writers that don't fill it in.
        let add = |sum: i64, rows: i64| sum.checked_add(rows).filter(|_| rows >= 0);
        let rows = metadata.row_groups().iter().map(|group| group.num_rows()).try_fold(0, add);
        match (rows.ok_or_else(malformed)?, metadata.file_metadata().num_rows()) {
            (rows, total) if rows < total => {
                Err(damaged(format!("its footer counts {total} rows, and its row groups only {rows}")))
            }
            _ => Ok(Self { source, metadata, options }),
        }
    }

    pub fn columns(&self) -> &[ColumnDescPtr] {
        self.metadata.file_metadata().schema_descr().columns()
    }

    pub fn entries(&self) -> &[KeyValue] {
        self.metadata.file_metadata().key_value_metadata().map_or(&[], Vec::as_slice)
    }

    /// The value of a key in the file's metadata.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| entry.value.as_deref().unwrap_or(""))
    }

    /// The row groups that hold rows. Writers leave arbitrary offsets in the others.
    pub fn row_groups(&self) -> impl Iterator<Item = usize> {
        (0..self.metadata.num_row_groups()).filter(|&group| self.rows(group) > 0)
    }

    pub fn rows(&self, group: usize) -> u64 {
        self.metadata.row_group(group).num_rows() as u64
    }

    /// Names a column chunk in an error.
    pub fn place(&self, group: usize, column: usize) -> String {
        format!("row group {group}, column {:?}", self.columns()[column].path().string())
    }

    /// Whether the footer calls each chunk's lower and upper bound exact, row group after row group. The crate takes
    /// every numeric bound for exact.
    pub fn exact_bounds(&self) -> Result<Vec<[bool; 2]>> {
        // The ids of the fields that lead to the row groups, their chunks, a chunk's metadata and its statistics.
        const PATH: [i64; 4] = [4, 1, 3, 12];
        const IS_MAX_EXACT: i64 = 7;
        const IS_MIN_EXACT: i64 = 8;
        fn walk(thrift: &mut Thrift<&[u8]>, depth: usize, found: &mut Vec<[bool; 2]>) -> Result<()> {
            found.extend((depth == 2).then_some([false; 2]));
            thrift.fields(|thrift, id, kind| match (PATH.get(depth), kind, found.last_mut()) {
                (Some(&next), LIST, _) if id == next => {
                    (0..thrift.list()?.0).try_for_each(|_| walk(thrift, depth + 1, found))
                }
                (Some(&next), STRUCT, _) if id == next => walk(thrift, depth + 1, found),
                (None, TRUE, Some(chunk)) if id == IS_MIN_EXACT || id == IS_MAX_EXACT => {
                    chunk[usize::from(id == IS_MAX_EXACT)] = true;
                    Ok(())
                }
                _ => thrift.skip(kind),
            })
        }
        let mut found = Vec::new();
        walk(&mut Thrift::new(&footer_bytes(&self.source)?), 0, &mut found)?;
        (found.len() == self.metadata.num_row_groups() * self.columns().len()).then_some(found).ok_or_else(malformed)
    }

    /// Where a chunk's pages lie, and its metadata with offsets that count from their start.
    pub fn locate(&self, group: usize, column: usize) -> Result<(Range<u64>, ColumnChunkMetaData)> {
        let metadata = self.metadata.row_group(group).column(column);
        if let Some(other) = metadata.file_path().filter(|path| !path.is_empty()) {
            return Err(Error::new(ErrorKind::Unsupported, format!("its pages are in another file, {other:?}")));
        }
        // Some writers give a dictionary offset of zero to a chunk that has no dictionary.
        let dictionary = metadata.dictionary_page_offset().filter(|&offset| offset > 0);
        let start = dictionary.unwrap_or(metadata.data_page_offset());
        let is_inside = |&end: &i64| {
            start >= MAGIC.len() as i64
                && end as u64 <= self.source.len()
                && (start..end).contains(&metadata.data_page_offset())
        };
        let end = start.checked_add(metadata.compressed_size()).filter(is_inside);
        let end = end.ok_or_else(|| damaged("the footer puts its pages outside the file"))?;
        let metadata = metadata
            .clone()
            .into_builder()
            .set_dictionary_page_offset(dictionary.map(|_| 0))
            .set_data_page_offset(metadata.data_page_offset() - start)
            .build()?;
        Ok((start as u64..end as u64, metadata))
    }

    /// A chunk's pages, each read and decompressed when it is asked for.
    pub fn pages(&self, group: usize, column: usize) -> Result<SerializedPageReader<Source>> {
        let start = self.locate(group, column)?.0.start as i64;
        let metadata = self.metadata.row_group(group).column(column).clone().into_builder();
        let metadata = metadata.set_dictionary_page_offset(None).set_data_page_offset(start).build()?;
        Ok(SerializedPageReader::new(Arc::new(self.source.clone()), &metadata, self.rows(group) as usize, None)?)
    }
}

fn footer_bytes(source: &Source) -> Result<Bytes> {
    let cut_short = || damaged("it doesn't end with a Parquet footer");
    let end = source.len().checked_sub(FOOTER_SIZE as u64).ok_or_else(cut_short)?;
    let tail = FooterTail::try_from(&source.get_bytes(end, FOOTER_SIZE)?[..]).map_err(|_| cut_short())?;
    if tail.is_encrypted_footer() {
        return Err(Error::new(ErrorKind::Unsupported, "encrypted Parquet is not supported"));
    }
    let length = tail.metadata_length();
    Ok(source.get_bytes(end.checked_sub(length as u64).ok_or_else(cut_short)?, length)?)
}

/// Measures the schema, which the crate builds by recursion, and with a copy of each leaf's whole path.
fn check_schema(footer: &[u8], options: &ReadOptions) -> Result<()> {
    const SCHEMA: i64 = 2;
    let (mut thrift, mut last) = (Thrift::new(footer), 0);
    loop {
        match thrift.field(last)? {
            Some((SCHEMA, LIST)) => break,
            None | Some((SCHEMA, _)) => return Err(malformed()),
            Some((id, kind)) => last = thrift.skip(kind).map(|()| id)?,
        }
    }
    // For each group that is open: its children still to come, and the size of its path.
    let (mut open, mut paths) = (Vec::<(u64, u64)>::new(), 0);
    for _ in 0..thrift.list()?.0 {
        let (mut name, mut children) = (0, 0);
        thrift.fields(|thrift, id, kind| match (id, kind) {
            (4, BINARY) => thrift.binary().map(|length| name = length),
            (5, I32) => thrift.count().map(|count| children = count),
            (1..=3 | 6..=9, I32) | (10, STRUCT) | (11.., _) => thrift.skip(kind),
            _ => Err(malformed()),
        })?;
        while open.pop_if(|(left, _)| *left == 0).is_some() {}
        let mut path = name + size_of::<String>() as u64;
        if let Some((left, above)) = open.last_mut() {
            *left -= 1;
            path += *above;
        }
        if children > 0 {
            open.push((children, path));
        } else {
            paths += path;
            options.afford("the schema", paths)?;
        }
        if open.len() > options.schema_levels(3) {
            return Err(options.too_deep());
        }
    }
    Ok(())
}
