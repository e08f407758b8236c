//! The sort order that a footer declares.
//!
//! The `parquet` crate always declares IEEE 754's total order for floats. Polars up to 1.41 and DataFusion 50 refuse
//! such a file, and pyarrow ignores its bounds. Every reader knows the type-defined order.

use crate::error::{Error, ErrorKind, Result};

/// Makes a footer that the `parquet` crate wrote declare the type-defined order for all its leaf `columns`.
///
/// `tail` is the end of the file. No bound of a float column may be NaN, or leave one out.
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
    Ok(())
}
