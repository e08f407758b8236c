//! Shares the encoding of one row group between threads, and writes its column chunks in order.

use std::io::Write;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::PageWriter;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::choose::{Choice, choose};
use super::compress::compression;
use super::pages::{PAGE_BYTES, PageEncoder, Pages, page_ranges};
use super::shred::{Leaf, Piece};
use crate::error::Result;
use crate::threads::map_in_order;
use crate::write::{Codec, WriteOptions};

/// A leaf of this size is shredded ahead, so that its pages can go to different threads.
const LARGE_LEAF_BYTES: usize = 4 * PAGE_BYTES;

enum Task<'a> {
    WholeLeaf(&'a Leaf),
    Pieces(Vec<Piece>, Choice),
}

pub fn write<W: Write + Send>(
    file: &mut SerializedFileWriter<W>,
    leaves: &[Leaf],
    batches: &[RecordBatch],
    options: &WriteOptions,
) -> Result<()> {
    let (codec, threads, has_deltas) = (options.codec(), options.threads, options.delta_encodings);
    let columns = file.schema_descr().columns().to_vec();
    let mut tasks = Vec::new();
    let plan = |(): &mut (), (leaf, column): (_, _)| Ok((plan(leaf, batches, column, has_deltas)?, column));
    map_in_order(
        threads,
        leaves.iter().zip(&columns).collect(),
        plan,
        |(planned, column): (Vec<_>, &ColumnDescPtr)| {
            let count = planned.len();
            tasks.extend((1..).zip(planned).map(|(number, task)| (task, column, number == count)));
            Result::<_>::Ok(())
        },
    )?;

    let rows = batches.iter().map(|batch| batch.num_rows() as u64).sum();
    let mut group = file.next_row_group()?;
    let mut chunk = Pages::default();
    let encode = |encoder: &mut PageEncoder, (task, column, is_last): (Task, &ColumnDescPtr, bool)| {
        let (pieces, choice) = match task {
            Task::WholeLeaf(leaf) => prepare(leaf, batches, column, has_deltas)?,
            Task::Pieces(pieces, choice) => (pieces, choice),
        };
        Ok((encoder.encode(&pieces, choice, column, codec)?, is_last.then(|| column.clone())))
    };
    map_in_order(threads, tasks, encode, |(pages, ended)| {
        chunk.append(pages);
        ended.map_or(Ok(()), |column| write_chunk(&mut group, std::mem::take(&mut chunk), column, rows, codec))
    })?;
    group.close()?;
    Ok(())
}

/// The tasks that together encode one leaf. They depend on the data alone, and so does the file.
fn plan<'a>(
    leaf: &'a Leaf,
    batches: &[RecordBatch],
    column: &ColumnDescPtr,
    has_deltas: bool,
) -> Result<Vec<Task<'a>>> {
    if batches.iter().map(|batch| leaf.size_in(batch)).sum::<usize>() < LARGE_LEAF_BYTES {
        return Ok(vec![Task::WholeLeaf(leaf)]);
    }
    let (pieces, choice) = prepare(leaf, batches, column, has_deltas)?;
    if choice.tries_dictionary {
        return Ok(vec![Task::Pieces(pieces, choice)]);
    }
    let pages = page_ranges(&pieces);
    let mut pieces = pieces.into_iter();
    Ok(pages.iter().map(|page| Task::Pieces(pieces.by_ref().take(page.len()).collect(), choice)).collect())
}

/// Shreds the leaf into pieces of about a page at most, and picks their encoding.
fn prepare(
    leaf: &Leaf,
    batches: &[RecordBatch],
    column: &ColumnDescriptor,
    has_deltas: bool,
) -> Result<(Vec<Piece>, Choice)> {
    let mut pieces = Vec::new();
    for batch in batches {
        let rows = batch.num_rows();
        let step = rows.div_ceil((leaf.size_in(batch) / PAGE_BYTES).max(1)).max(1);
        for start in (0..rows).step_by(step) {
            pieces.push(leaf.shred(batch, start..rows.min(start + step), column)?);
        }
    }
    let choice = choose(&pieces, column.physical_type(), leaf.is_dictionary, has_deltas);
    Ok((pieces, choice))
}

fn write_chunk<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    chunk: Pages,
    column: ColumnDescPtr,
    rows: u64,
    codec: Codec,
) -> Result<()> {
    const HEADER_BYTES: usize = 32;
    let size = chunk.pages.iter().map(|page| HEADER_BYTES + page.compressed_size()).sum();
    let mut sink = TrackedWrite::new(Vec::with_capacity(size));
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut encodings = vec![Encoding::RLE];
    let (mut values, mut uncompressed, mut dictionary_end) = (0, 0, None);
    for page in chunk.pages {
        encodings.push(page.encoding());
        let is_dictionary = page.compressed_page().is_dictionary_page();
        let written = writer.write_page(page)?;
        uncompressed += written.uncompressed_size as i64;
        if is_dictionary {
            dictionary_end = Some(written.bytes_written as i64);
        } else {
            values += i64::from(written.num_values);
        }
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(column.clone())
        .set_compression(compression(codec))
        .set_encodings(encodings)
        .set_num_values(values)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(uncompressed)
        .set_dictionary_page_offset(dictionary_end.map(|_| 0))
        .set_data_page_offset(dictionary_end.unwrap_or(0))
        .set_statistics(chunk.bounds.into_statistics(chunk.nulls, &column))
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok(group.append_column(&bytes, closed)?)
}
