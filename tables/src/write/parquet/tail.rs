//! Corrects the end of a file, where the `parquet` crate writes things that other readers refuse or misread.

use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};

use super::chunk::without_bounds;
use crate::error::{Error, ErrorKind, Result};

/// A file ends with its footer's length and the magic number.
const TRAILER_BYTES: usize = 8;

/// Makes `tail`, which is a file from its page indexes on, fit for every reader.
///
/// No bound of a float column may be NaN, or leave one out.
pub fn mend_tail(tail: &mut Vec<u8>) -> Result<()> {
    let (rest, &[a, b, c, d, ..]) = tail.split_last_chunk::<TRAILER_BYTES>().ok_or_else(unknown_layout)?;
    let start = rest.len().checked_sub(u32::from_le_bytes([a, b, c, d]) as usize).ok_or_else(unknown_layout)?;
    let whole = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
    let footer = ParquetMetaDataReader::decode_metadata_with_options(&rest[start..], Some(&whole))?;
    let columns = footer.file_metadata().schema_descr().num_columns();
    retag_boolean_lists(&mut tail[..start], &footer)?;
    if let Some(footer) = without_partial_bounds(footer)? {
        tail.truncate(start);
        ParquetMetaDataWriter::new(&mut *tail, &footer).finish()?;
    }
    declare_type_order(tail, columns)
}

#[cold]
fn unknown_layout() -> Error {
    Error::new(ErrorKind::Invalid, "the Parquet footer is not laid out as expected")
}

/// Gives the list that begins each column index the element type that Java and C++ write for booleans.
///
/// Thrift has two numbers for that type. DataFusion 45 fails every filtered query on a file with the other.
fn retag_boolean_lists(indexes: &mut [u8], footer: &ParquetMetaData) -> Result<()> {
    const FIRST_FIELD_IS_A_LIST: u8 = 0x19;
    const BOOLEAN: u8 = 1;
    let chunks = footer.row_groups().iter().flat_map(RowGroupMetaData::columns);
    let offsets: Vec<_> = chunks.filter_map(ColumnChunkMetaData::column_index_offset).collect();
    for offset in &offsets {
        match indexes.get_mut((offset - offsets[0]) as usize..) {
            Some([FIRST_FIELD_IS_A_LIST, header, ..]) if matches!(*header & 0x0f, 1 | 2) => {
                *header = *header & 0xf0 | BOOLEAN;
            }
            _ => return Err(unknown_layout()),
        }
    }
    Ok(())
}

/// The footer with no bounds for each column that has them in only some row groups, if there is such a column.
///
/// DataFusion 55 and pyiceberg take the bounds that they find for those of the whole file, and then hide rows.
pub fn without_partial_bounds(footer: ParquetMetaData) -> Result<Option<ParquetMetaData>> {
    let has_bounds = |chunk: &ColumnChunkMetaData| {
        chunk.statistics().is_some_and(|found| found.min_bytes_opt().is_some() && found.max_bytes_opt().is_some())
    };
    let has_values = |chunk: &ColumnChunkMetaData| {
        chunk.statistics().is_none_or(|found| found.null_count_opt().unwrap_or(0) < chunk.num_values() as u64)
    };
    let is_partial = |&column: &usize| {
        let chunks = || footer.row_groups().iter().map(|group| group.column(column));
        chunks().any(has_bounds) && chunks().any(|chunk| has_values(chunk) && !has_bounds(chunk))
    };
    let partial: Vec<_> = (0..footer.file_metadata().schema_descr().num_columns()).filter(is_partial).collect();
    if partial.is_empty() {
        return Ok(None);
    }
    let mut footer = footer.into_builder();
    let mut groups = footer.take_row_groups();
    for chunks in groups.iter_mut().map(RowGroupMetaData::columns_mut) {
        for &column in &partial {
            chunks[column] = without_bounds(&chunks[column])?;
        }
    }
    Ok(Some(footer.set_row_groups(groups).build()))
}

/// Declares the type-defined order for all the leaf `columns`.
///
/// The crate declares IEEE 754's total order for floats. Polars up to 1.41 and DataFusion 50 refuse such a file, and
/// pyarrow ignores its bounds.
fn declare_type_order(tail: &mut [u8], columns: usize) -> Result<()> {
    // In Thrift's compact protocol an order is its member's number and type, and the ends of two structs.
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    // The orders are the footer's last field, and one byte ends the footer.
    let start = tail.len().checked_sub(columns * TYPE_DEFINED.len() + 1 + TRAILER_BYTES).ok_or_else(unknown_layout)?;
    for order in &mut tail[start..].as_chunks_mut().0[..columns] {
        match order {
            [0x1c | 0x2c | 0x3c, 0, 0] => *order = TYPE_DEFINED,
            _ => return Err(unknown_layout()),
        }
    }
    Ok(())
}
