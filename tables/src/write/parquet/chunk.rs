//! Joins a leaf's pages into a column chunk, with its statistics and page indexes.

use std::io::Write;

use bytes::Bytes;
use parquet::basic::{BoundaryOrder, Encoding, PageType};
use parquet::column::page::PageWriter;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::bloom::admit_equal_floats;
use super::bounds::{Bounds, LONGEST_IN_FOOTER};
use super::compress::compression;
use super::pages::{PageFacts, Pages};
use crate::error::Result;
use crate::write::Codec;

/// Adds the chunk to `group`.
pub fn write<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    chunk: Pages,
    column: &ColumnDescPtr,
    codec: Codec,
) -> Result<()> {
    const HEADER_BYTES: usize = 32;
    let size = chunk.pages.iter().map(|page| HEADER_BYTES + page.compressed_size()).sum();
    let mut sink = TrackedWrite::new(Vec::with_capacity(size));
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut offsets = OffsetIndexBuilder::new();
    let mut kinds: Vec<PageEncodingStats> = Vec::new();
    let (mut values, mut uncompressed, mut dictionary_end) = (0, 0, None);
    for page in chunk.pages {
        let (page_type, encoding) = (page.page_type(), page.encoding());
        match kinds.iter_mut().find(|kind| (kind.page_type, kind.encoding) == (page_type, encoding)) {
            Some(kind) => kind.count += 1,
            None => kinds.push(PageEncodingStats { page_type, encoding, count: 1 }),
        }
        let written = writer.write_page(page)?;
        uncompressed += written.uncompressed_size as i64;
        if page_type == PageType::DICTIONARY_PAGE {
            dictionary_end = Some(written.bytes_written as i64);
        } else {
            values += i64::from(written.num_values);
            offsets.append_offset_and_size(written.offset as i64, written.bytes_written as i32);
        }
    }

    let column_index = column_index(&chunk.facts, column)?;
    let (mut rows, mut nulls, mut bounds) = (0, 0, Bounds::default());
    for page in chunk.facts {
        offsets.append_row_count(page.rows as i64);
        (rows, nulls) = (rows + page.rows, nulls + page.nulls);
        bounds.include(page.bounds);
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(column.clone())
        .set_compression(compression(codec))
        .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
        .set_page_encoding_stats(kinds)
        .set_num_values(values)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(uncompressed)
        .set_dictionary_page_offset(dictionary_end.map(|_| 0))
        .set_data_page_offset(dictionary_end.unwrap_or(0))
        .set_statistics(bounds.to_statistics(nulls, column))
        .build()?;
    let mut closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: chunk.bloom_filter,
        column_index,
        offset_index: Some(offsets.build()),
    };
    suit_readers(&mut closed)?;
    Ok(group.append_column(&bytes, closed)?)
}

/// The bounds and null count of each page, unless a page has values and no bounds.
fn column_index(pages: &[PageFacts], column: &ColumnDescriptor) -> Result<Option<ColumnIndexMetaData>> {
    let mut index = ColumnIndexBuilder::new(column.physical_type());
    let (mut rises, mut falls, mut last) = (true, true, None::<Bounds>);
    for page in pages {
        if page.bounds.is_empty() {
            index.append(true, Vec::new(), Vec::new(), page.nulls as i64, None);
            continue;
        }
        let bounds = page.bounds.shortened(column);
        let statistics = bounds.to_statistics(page.nulls, column);
        let Some((least, most)) = statistics.min_bytes_opt().zip(statistics.max_bytes_opt()) else { return Ok(None) };
        index.append(false, least.to_vec(), most.to_vec(), page.nulls as i64, None);
        if let Some(last) = &last {
            (rises, falls) = (rises && last.precedes(&bounds), falls && bounds.precedes(last));
        }
        last = Some(bounds);
    }
    index.set_boundary_order(match (rises, falls) {
        (true, _) => BoundaryOrder::ASCENDING,
        (_, true) => BoundaryOrder::DESCENDING,
        _ => BoundaryOrder::UNORDERED,
    });
    Ok(Some(index.build()?))
}

/// Takes from a finished chunk whatever would lead a reader to a wrong answer.
///
/// Readers disagree on where NaN sorts, so a chunk that holds one has no bounds. DataFusion 45 answers `max` with a
/// bound that was cut short, so a very long string has none either.
pub fn suit_readers(chunk: &mut ColumnCloseResult) -> Result<()> {
    if let Some(filter) = &mut chunk.bloom_filter {
        admit_equal_floats(filter, chunk.metadata.column_type());
    }
    let Some(statistics) = chunk.metadata.statistics() else { return Ok(()) };
    let has_nan = statistics.nan_count_opt().is_some_and(|count| count > 0);
    let bounds = [statistics.min_bytes_opt(), statistics.max_bytes_opt()];
    if has_nan || bounds.iter().flatten().any(|bound| bound.len() > LONGEST_IN_FOOTER) {
        chunk.metadata = without_bounds(&chunk.metadata)?;
    }
    chunk.column_index.take_if(|_| has_nan);
    Ok(())
}

/// The chunk with only the counts of its statistics.
pub fn without_bounds(chunk: &ColumnChunkMetaData) -> Result<ColumnChunkMetaData> {
    macro_rules! counts {
        ($statistics:ident: $($variant:ident),*) => {
            match $statistics {
                $(Statistics::$variant(own) => Statistics::$variant(
                    ValueStatistics::new(None, None, None, own.null_count_opt(), false).with_nan_count(own.nan_count_opt()),
                ),)*
            }
        };
    }
    let Some(statistics) = chunk.statistics() else { return Ok(chunk.clone()) };
    let counts = counts!(statistics: Boolean, Int32, Int64, Int96, Float, Double, ByteArray, FixedLenByteArray);
    Ok(chunk.clone().into_builder().set_statistics(counts).build()?)
}
