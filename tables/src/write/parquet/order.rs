//! Corrects two things at the end of a file, which the `parquet` crate writes in a way that older readers refuse.

use parquet::file::metadata::ParquetMetaDataReader;

use crate::error::{Error, ErrorKind, Result};

/// Makes a footer that the `parquet` crate wrote declare the type-defined order for all its leaf `columns`.
///
/// The crate declares IEEE 754's total order for floats. Polars up to 1.41 and DataFusion 50 refuse such a file, and
/// pyarrow ignores its bounds.
///
/// `tail` is the file from its page indexes on. No bound of a float column may be NaN, or leave one out.
pub fn declare_type_order(tail: &mut [u8], columns: usize) -> Result<()> {
    // In Thrift's compact protocol an order is its member's number and type, and the ends of two structs.
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    // The orders are the footer's last field. Its end, its length and the magic number follow.
    const AFTER: usize = 1 + 4 + 4;
    let unknown = || Error::new(ErrorKind::Invalid, "the Parquet footer doesn't end with its column orders");
    let start = tail.len().checked_sub(AFTER + columns * TYPE_DEFINED.len()).ok_or_else(unknown)?;
    for order in &mut tail[start..].as_chunks_mut().0[..columns] {
        match order {
            [0x1c | 0x2c | 0x3c, 0, 0] => *order = TYPE_DEFINED,
            _ => return Err(unknown()),
        }
    }
    retag_boolean_lists(tail)
}

/// Gives the list that begins each column index the element type that Java and C++ write for booleans.
///
/// Thrift has two numbers for that type. DataFusion 45 fails every filtered query on a file with the other.
fn retag_boolean_lists(tail: &mut [u8]) -> Result<()> {
    const FIRST_FIELD_IS_A_LIST: u8 = 0x19;
    const BOOLEAN: u8 = 1;
    let unknown = || Error::new(ErrorKind::Invalid, "a Parquet column index is not where the footer says");
    let (rest, &[a, b, c, d, ..]) = tail.split_last_chunk::<8>().ok_or_else(unknown)?;
    let start = rest.len().checked_sub(u32::from_le_bytes([a, b, c, d]) as usize).ok_or_else(unknown)?;
    let footer = ParquetMetaDataReader::decode_metadata(&rest[start..])?;
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    let offsets: Vec<_> = chunks.filter_map(|chunk| chunk.column_index_offset()).collect();
    for offset in &offsets {
        match tail.get_mut((offset - offsets[0]) as usize..) {
            Some([FIRST_FIELD_IS_A_LIST, header, ..]) if matches!(*header & 0x0f, 1 | 2) => {
                *header = *header & 0xf0 | BOOLEAN
            }
            _ => return Err(unknown()),
        }
    }
    Ok(())
}
