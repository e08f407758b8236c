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
mod general;
mod order;
mod pages;
mod row_group;
mod shred;
#[cfg(test)]
mod tests;
mod values;

use std::io::{BufWriter, IntoInnerError, Write};
use std::mem;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

pub use self::compress::compression;
pub use self::order::declare_type_order;
use self::shred::Leaf;
use super::{ColumnSummary, Sink, WriteOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::nested::{self, footprint};

const GROUP_ROWS: usize = 1 << 20;

/// A row group ends when its batches take this much memory, plus [`GROUP_BYTES_PER_LEAF`].
const GROUP_BYTES: usize = 64 << 20;

/// Each column of each row group has an entry in the footer, so a wide table gets fewer groups.
const GROUP_BYTES_PER_LEAF: usize = 16 << 10;

/// The crate copies a column chunk in small steps, which this gathers again.
const FILE_BUFFER_BYTES: usize = 256 << 10;

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<Sink<W>>>,
    pages: PageSource,
    /// The types that batches are cast to, if they are not the table's own.
    stored: Option<SchemaRef>,
    options: WriteOptions,
    /// The row group so far, with its size.
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

enum PageSource {
    Ours(Vec<Leaf>),
    /// The crate's own column writers take the tables that [`shred::leaves`] declines.
    General(ArrowRowGroupWriterFactory),
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(sink: Sink<W>, schema: &SchemaRef, options: &WriteOptions) -> Result<Self> {
        if schema.fields().is_empty() {
            let problem = "Parquet can't hold a table with no columns; add `with_meta` or `with_unknown(keep)`";
            return Err(Error::new(ErrorKind::Mismatch, problem));
        }
        let stored = storable(schema);
        let properties = WriterProperties::builder()
            .set_created_by(concat!("zeroparser version ", env!("CARGO_PKG_VERSION")).into())
            .set_compression(compression(options.codec()))
            .build();
        let sink = BufWriter::with_capacity(FILE_BUFFER_BYTES, sink);
        let general = ArrowWriter::try_new(sink, stored.clone(), Some(properties));
        let (file, general) =
            general.map_err(|error| Error::from(error).within("can't write Parquet"))?.into_serialized_writer()?;
        Ok(Self {
            file,
            pages: shred::leaves(&stored).map_or(PageSource::General(general), PageSource::Ours),
            stored: (stored != *schema).then_some(stored),
            options: options.clone(),
            batches: Vec::new(),
            rows: 0,
            bytes: 0,
        })
    }

    pub fn write(&mut self, mut batch: RecordBatch) -> Result<()> {
        if let Some(stored) = &self.stored {
            let columns = batch.columns().iter().zip(stored.fields());
            let columns = columns.map(|(column, field)| arrow_cast::cast(column, field.data_type()));
            batch = RecordBatch::try_new(stored.clone(), columns.collect::<Result<_, _>>()?)?;
        }
        self.rows += batch.num_rows();
        self.bytes += footprint(&batch);
        self.batches.push(batch);
        let most_bytes = GROUP_BYTES + GROUP_BYTES_PER_LEAF * self.file.schema_descr().num_columns();
        if self.rows >= GROUP_ROWS || self.bytes >= most_bytes {
            self.end_group()?;
        }
        Ok(())
    }

    pub fn size(&mut self) -> Result<u64> {
        self.end_group()?;
        Ok(self.file.bytes_written() as u64)
    }

    pub fn buffered_bytes(&self) -> usize {
        self.bytes
    }

    pub fn finish(mut self) -> Result<(Sink<W>, Vec<ColumnSummary>)> {
        self.end_group()?;
        let columns = ColumnSummary::of_row_groups(self.file.schema_descr(), self.file.flushed_row_groups());
        self.file.flush()?;
        self.file.inner_mut().get_mut().hold();
        let mut sink = self.file.into_inner()?.into_inner().map_err(IntoInnerError::into_error)?;
        let mut tail = sink.release();
        declare_type_order(&mut tail, columns.len())?;
        sink.write_all(&tail)?;
        Ok((sink, columns))
    }

    fn end_group(&mut self) -> Result<()> {
        let (batches, rows) = (mem::take(&mut self.batches), mem::take(&mut self.rows));
        self.bytes = 0;
        match &self.pages {
            _ if rows == 0 => Ok(()),
            PageSource::Ours(leaves) => row_group::write(&mut self.file, leaves, &batches, &self.options),
            PageSource::General(factory) => general::write(&mut self.file, factory, &batches),
        }
    }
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
