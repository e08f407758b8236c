//! Parquet, encoded on all cores.
//!
//! The `parquet` crate lays out the file, but its column writer holds a compressor and a dictionary
//! for every column at once, and can't share one column between threads. So pages are encoded here,
//! a row group at a time: [`shred`] turns arrays into levels and values, [`choose`] picks each
//! chunk's encoding from those values, and [`pages`] encodes and compresses them.

mod bits;
mod bounds;
mod choose;
mod compress;
mod dictionary;
mod encodings;
mod pages;
mod row_group;
mod shred;
#[cfg(test)]
mod tests;
mod values;

use std::io::BufWriter;
use std::mem;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

pub use self::compress::compression;
use self::shred::Leaf;
use super::{FileWriter, TableOptions, TableWriter, footprint, nested};
use crate::exit::wrong_call;
use crate::output::Output;

const GROUP_ROWS: usize = 1 << 20;

/// A row group ends when its batches take this much memory, plus [`GROUP_BYTES_PER_LEAF`].
const GROUP_BYTES: usize = 64 << 20;

/// Each column of each row group has an entry in the footer, so a wide table gets fewer groups.
const GROUP_BYTES_PER_LEAF: usize = 16 << 10;

/// The crate copies a column chunk in small steps, which this gathers again.
const FILE_BUFFER_BYTES: usize = 256 << 10;

pub fn open(output: Output, schema: &SchemaRef, options: TableOptions) -> Result<Box<dyn FileWriter>> {
    if schema.fields().is_empty() {
        return Err(wrong_call("Parquet can't hold a table with no columns; add --meta or --unknown keep"));
    }
    let stored = storable(schema);
    let properties = WriterProperties::builder()
        .set_created_by(concat!("zeroparser version ", env!("CARGO_PKG_VERSION")).into())
        .set_compression(compression(options.parquet_codec()))
        .set_max_row_group_bytes(Some(GROUP_BYTES))
        .build();
    let output = BufWriter::with_capacity(FILE_BUFFER_BYTES, output);
    let general = ArrowWriter::try_new(output, stored.clone(), Some(properties)).context("can't write Parquet")?;
    let writer: Box<dyn FileWriter> = match shred::leaves(&stored) {
        Some(leaves) => {
            let file = general.into_serialized_writer()?.0;
            Box::new(GroupWriter { file, leaves, options, batches: Vec::new(), rows: 0, bytes: 0 })
        }
        None => Box::new(general),
    };
    Ok(if stored == *schema { writer } else { Box::new(Casting { stored, writer }) })
}

struct GroupWriter {
    file: SerializedFileWriter<BufWriter<Output>>,
    leaves: Vec<Leaf>,
    options: TableOptions,
    /// The row group so far, with its size.
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl GroupWriter {
    fn end_group(&mut self) -> Result<()> {
        let batches = mem::take(&mut self.batches);
        if self.rows > 0 {
            row_group::write(&mut self.file, &self.leaves, &batches, self.options)?;
        }
        (self.rows, self.bytes) = (0, 0);
        Ok(())
    }
}

impl FileWriter for GroupWriter {
    fn size(&mut self) -> Result<u64> {
        self.end_group()?;
        Ok(self.file.bytes_written() as u64)
    }
}

impl TableWriter for GroupWriter {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        self.bytes += footprint(&batch);
        self.batches.push(batch);
        if self.rows >= GROUP_ROWS || self.bytes >= GROUP_BYTES + GROUP_BYTES_PER_LEAF * self.leaves.len() {
            self.end_group()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.end_group()?;
        commit(self.file.into_inner()?)
    }
}

impl FileWriter for ArrowWriter<BufWriter<Output>> {
    fn size(&mut self) -> Result<u64> {
        self.flush()?;
        Ok(self.bytes_written() as u64)
    }
}

/// The crate's own writer takes the tables that [`shred::leaves`] declines.
impl TableWriter for ArrowWriter<BufWriter<Output>> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        Ok(ArrowWriter::write(self, &batch)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        commit(self.into_inner()?)
    }
}

fn commit(output: BufWriter<Output>) -> Result<()> {
    output.into_inner().map_err(|error| error.into_error())?.commit()
}

/// Parquet has no times in seconds and no dates in milliseconds, and readers would see them as bare integers.
fn storable(schema: &SchemaRef) -> SchemaRef {
    fn in_stored_units(field: &Arc<Field>) -> Arc<Field> {
        let data_type = match field.data_type() {
            DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
            DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
            DataType::Date64 => DataType::Date32,
            DataType::Struct(fields) => DataType::Struct(fields.iter().map(in_stored_units).collect()),
            DataType::List(item) => DataType::List(in_stored_units(item)),
            DataType::LargeList(item) => DataType::LargeList(in_stored_units(item)),
            DataType::Map(entries, is_sorted) => DataType::Map(in_stored_units(entries), *is_sorted),
            _ => return field.clone(),
        };
        Arc::new(field.as_ref().clone().with_data_type(data_type))
    }
    let has_other_unit = |data_type: &DataType| {
        matches!(
            data_type,
            DataType::Timestamp(TimeUnit::Second, _) | DataType::Time32(TimeUnit::Second) | DataType::Date64
        )
    };
    if !schema.fields().iter().any(|field| nested::holds(field.data_type(), has_other_unit)) {
        return schema.clone();
    }
    let fields: Vec<_> = schema.fields().iter().map(in_stored_units).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

/// Casts each batch to the types that are stored.
struct Casting {
    stored: SchemaRef,
    writer: Box<dyn FileWriter>,
}

impl FileWriter for Casting {
    fn size(&mut self) -> Result<u64> {
        self.writer.size()
    }
}

impl TableWriter for Casting {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(self.stored.fields());
        let columns = columns.map(|(column, field)| arrow_cast::cast(column, field.data_type()));
        self.writer.write(RecordBatch::try_new(self.stored.clone(), columns.collect::<Result<_, _>>()?)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()
    }
}
