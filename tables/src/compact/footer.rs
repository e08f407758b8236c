//! What the merged file's footer says of its values' order, and the footer's bytes.

use std::io::{self, Write};

use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataWriter};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::TrackedWrite;

use super::source::Chunk;
use crate::error::Result;
use crate::write::parquet::{mend_tail, without_partial_bounds};

/// Whether a chunk's bounds are still bounds in the type-defined order, which the merged file declares.
pub fn bounds_hold(chunk: &Chunk) -> bool {
    let statistics = chunk.metadata.statistics();
    match chunk.order {
        ColumnOrder::TYPE_DEFINED_ORDER(_) => true,
        ColumnOrder::IEEE_754_TOTAL_ORDER => statistics.is_some_and(|statistics| statistics.nan_count_opt() == Some(0)),
        // A file that declares no order compares values as signed.
        ColumnOrder::UNDEFINED => {
            chunk.metadata.column_descr().sort_order() == SortOrder::SIGNED
                || statistics.is_some_and(Statistics::is_min_max_deprecated)
        }
        _ => false,
    }
}

/// A chunk's statistics, without any claim that the merged file can't make.
pub fn statistics(chunk: &Chunk) -> Option<Statistics> {
    fn restated<T: Clone>(old: &ValueStatistics<T>, [min, max]: [bool; 2], holds: bool) -> ValueStatistics<T> {
        match holds {
            true => old.clone().with_min_is_exact(min).with_max_is_exact(max),
            false => {
                ValueStatistics::new(None, None, None, old.null_count_opt(), false).with_nan_count(old.nan_count_opt())
            }
        }
    }
    let (exact, holds) = (chunk.exact_bounds, bounds_hold(chunk));
    Some(match chunk.metadata.statistics()? {
        Statistics::Boolean(old) => restated(old, exact, holds).into(),
        Statistics::Int32(old) => restated(old, exact, holds).into(),
        Statistics::Int64(old) => restated(old, exact, holds).into(),
        // The type defines no order.
        Statistics::Int96(old) => restated(old, exact, false).into(),
        Statistics::Float(old) => restated(old, exact, holds).into(),
        Statistics::Double(old) => restated(old, exact, holds).into(),
        Statistics::ByteArray(old) => restated(old, exact, holds).into(),
        Statistics::FixedLenByteArray(old) => restated(old, exact, holds).into(),
    })
}

/// The page indexes and the footer, for a file that has `position` bytes so far.
pub fn encode(metadata: &ParquetMetaData, position: usize) -> Result<Vec<u8>> {
    // Left to `mend_tail`, this would pass through the crate's reader, which takes every numeric bound for exact.
    let without = without_partial_bounds(metadata.clone())?;
    let metadata = without.as_ref().unwrap_or(metadata);
    // The writer takes the indexes' offsets from its own count of bytes, which can only be advanced by writing.
    let mut tail = Tail { skip: position, bytes: Vec::new() };
    let mut tracked = TrackedWrite::new(&mut tail);
    let filler = vec![0; 1 << 20];
    while tracked.bytes_written() < position {
        tracked.write_all(&filler[..filler.len().min(position - tracked.bytes_written())])?;
    }
    ParquetMetaDataWriter::new_with_tracked(tracked, metadata).finish()?;
    mend_tail(&mut tail.bytes)?;
    Ok(tail.bytes)
}

/// Keeps what is written after the first `skip` bytes.
struct Tail {
    skip: usize,
    bytes: Vec<u8>,
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.skip.min(bytes.len());
        self.skip -= skipped;
        self.bytes.extend(&bytes[skipped..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
