//! What the merged file's footer says of the whole file, and its bytes.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use anyhow::{Result, ensure};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter};
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::ColumnDescriptor;

use super::source::{Chunk, MAGIC, Source};

const CREATED_BY: &str = concat!("zeroparser version ", env!("CARGO_PKG_VERSION"));

/// Describes the merged file, which has the first source's schema. Also returns the keys of the key-value metadata
/// on which the sources disagree.
pub fn describe(sources: &[Source], rewritten: bool) -> (FileMetaData, BTreeSet<&str>) {
    let files = || sources.iter().map(|source| source.metadata.file_metadata());
    let first = sources[0].metadata.file_metadata();

    let mut entries: Vec<KeyValue> = Vec::new();
    let mut values = HashMap::new();
    let mut disputed = BTreeSet::new();
    for entry in files().filter_map(FileMetaData::key_value_metadata).flatten() {
        let kept = *values.entry(&entry.key).or_insert_with(|| {
            entries.push(entry.clone());
            &entry.value
        });
        // The stored Arrow schemas have been compared by meaning.
        if *kept != entry.value && entry.key != ARROW_SCHEMA_META_KEY {
            disputed.insert(entry.key.as_str());
        }
    }

    // Readers work around a writer's known bugs by its name, so copied pages keep it.
    let one_writer = !rewritten && files().all(|file| file.created_by() == first.created_by());
    let created_by = first.created_by().filter(|_| one_writer).unwrap_or(CREATED_BY);

    let order = |(index, column): (usize, &std::sync::Arc<ColumnDescriptor>)| match first.column_order(index) {
        _ if rewritten => our_order(column),
        ColumnOrder::UNDEFINED | ColumnOrder::UNKNOWN => ColumnOrder::TYPE_DEFINED_ORDER(column.sort_order()),
        order if files().all(|file| file.column_order(index) == order) => order,
        _ => ColumnOrder::TYPE_DEFINED_ORDER(column.sort_order()),
    };
    let orders = (rewritten || files().any(|file| file.column_orders().is_some()))
        .then(|| first.schema_descr().columns().iter().enumerate().map(order).collect());

    let version = files().map(FileMetaData::version).fold(1, i32::max);
    let entries = (!entries.is_empty()).then_some(entries);
    (FileMetaData::new(version, 0, Some(created_by.to_owned()), entries, first.schema_descr_ptr(), orders), disputed)
}

/// The order of the statistics that the `parquet` crate computes.
pub fn our_order(column: &ColumnDescriptor) -> ColumnOrder {
    ColumnOrder::column_order_for_type(column.logical_type_ref(), column.converted_type(), column.physical_type())
}

/// Whether a chunk's bounds are still bounds in a file that declares `order`.
pub fn statistics_hold(chunk: &Chunk, order: ColumnOrder) -> bool {
    let statistics = chunk.metadata.statistics();
    match (chunk.order, order) {
        (ColumnOrder::TYPE_DEFINED_ORDER(_), ColumnOrder::TYPE_DEFINED_ORDER(_)) => true,
        (ColumnOrder::IEEE_754_TOTAL_ORDER, ColumnOrder::TYPE_DEFINED_ORDER(_)) => {
            statistics.is_some_and(|statistics| statistics.nan_count_opt() == Some(0))
        }
        // A file that declares no order compares values as signed.
        (ColumnOrder::UNDEFINED, ColumnOrder::TYPE_DEFINED_ORDER(sort)) => {
            sort == SortOrder::SIGNED || statistics.is_some_and(|statistics| statistics.is_min_max_deprecated())
        }
        (theirs, ours) => theirs == ours,
    }
}

/// The page indexes and the footer, for a file that has `position` bytes so far.
pub fn encode(metadata: &ParquetMetaData, position: usize) -> Result<Vec<u8>> {
    // The writer takes the indexes' offsets from its own count of bytes, which can only be advanced by writing.
    let mut tail = Tail { skip: position, bytes: Vec::new() };
    let mut tracked = TrackedWrite::new(&mut tail);
    let filler = vec![0; 1 << 20];
    while tracked.bytes_written() < position {
        tracked.write_all(&filler[..filler.len().min(position - tracked.bytes_written())])?;
    }
    ParquetMetaDataWriter::new_with_tracked(tracked, metadata).finish()?;

    // It also ignores the column orders that it is given, and ends the footer with its own.
    let file = metadata.file_metadata();
    let ours: Vec<_> = file.schema_descr().columns().iter().map(|column| our_order(column)).collect();
    let (written, wanted) = (footer_end(Some(&ours)), footer_end(file.column_orders()));
    let mut bytes = tail.bytes;
    bytes.truncate(bytes.len() - MAGIC.len());
    let length = u32::from_le_bytes(bytes.split_off(bytes.len() - 4)[..].try_into()?) as usize;
    ensure!(bytes.ends_with(&written), "the Parquet footer doesn't end with its column orders");
    bytes.truncate(bytes.len() - written.len());
    bytes.extend(&wanted);
    bytes.extend(u32::try_from(length - written.len() + wanted.len())?.to_le_bytes());
    bytes.extend(MAGIC);
    Ok(bytes)
}

/// `FileMetaData` from after `created_by` to its end, in Thrift's compact protocol.
fn footer_end(orders: Option<&Vec<ColumnOrder>>) -> Vec<u8> {
    const STOP: u8 = 0;
    const LIST: u8 = 9;
    const STRUCT: u8 = 12;
    /// A list this long has its length in a varint.
    const LONG: usize = 15;
    let header = |high: u8, kind: u8| high << 4 | kind;

    let Some(orders) = orders else { return vec![STOP] };
    let mut bytes = vec![header(1, LIST), header(orders.len().min(LONG) as u8, STRUCT)];
    if orders.len() >= LONG {
        let mut rest = orders.len();
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    for order in orders {
        let member = match order {
            ColumnOrder::IEEE_754_TOTAL_ORDER => 2,
            ColumnOrder::INT96_TIMESTAMP_ORDER => 3,
            _ => 1,
        };
        bytes.extend([header(member, STRUCT), STOP, STOP]);
    }
    bytes.push(STOP);
    bytes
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
