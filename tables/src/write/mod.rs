//! Writers of record batches, one for each format.

pub(crate) mod cells;
mod dictionaries;
mod ipc;
mod options;
pub(crate) mod parquet;
mod sink;
mod summary;
mod text;
mod warnings;
mod weight;

use std::fmt;
use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use self::ipc::IpcWriter;
pub use self::options::{Codec, Format, WriteOptions};
use self::parquet::ParquetWriter;
use self::sink::Sink;
pub use self::summary::{Bound, ColumnSummary, FileSummary, Scalar};
use self::text::TextWriter;
use crate::error::{Error, ErrorKind, Result};
use crate::{nested, threads};

/// The most structs, lists and maps that may lie one inside another. A message in a map takes three.
const DEEPEST_COLUMN: usize = 3 * (threads::DEEPEST + 2);

/// The error for a row that is too large once it is spelled out.
#[cold]
fn row_too_large(most: usize) -> Error {
    Error::new(ErrorKind::Limit, format!("one row takes more than {most} bytes to write (`with_max_batch_memory`)"))
}

/// Writes one table to a sink, batch by batch. [`WriteOptions::open`] makes one.
///
/// The sink holds a whole file only after [`finish`](Self::finish). After an error, drop the writer and discard
/// what the sink has.
pub struct TableWriter<W: Write + Send> {
    encoder: Encoder<W>,
    schema: SchemaRef,
    rows: u64,
}

enum Encoder<W: Write + Send> {
    Parquet(Box<ParquetWriter<W>>),
    Ipc(Box<IpcWriter<W>>),
    Text(Box<TextWriter<W>>),
}

impl<W: Write + Send> TableWriter<W> {
    fn new(sink: W, schema: &SchemaRef, options: &WriteOptions) -> Result<Self> {
        if nested::depth(schema.fields()) > DEEPEST_COLUMN {
            return Err(Error::new(ErrorKind::Limit, format!("a column nests deeper than {DEEPEST_COLUMN} levels")));
        }
        let sink = Sink::new(sink);
        let encoder = match options.format {
            Format::Parquet => Encoder::Parquet(ParquetWriter::new(sink, schema, options)?.into()),
            Format::Arrow | Format::Arrows => Encoder::Ipc(IpcWriter::new(sink, schema, options)?.into()),
            Format::Csv | Format::Jsonl => Encoder::Text(TextWriter::new(sink, schema, options)?.into()),
        };
        Ok(Self { encoder, schema: schema.clone(), rows: 0 })
    }

    /// Adds rows after those already written. The batch must have the table's columns.
    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let (ours, theirs) = (self.schema.fields(), batch.schema_ref().fields());
        if !ours.contains(theirs) {
            return Err(Error::new(ErrorKind::Mismatch, "a batch has other columns than its table"));
        }
        self.rows += batch.num_rows() as u64;
        match &mut self.encoder {
            Encoder::Parquet(writer) => writer.write(batch),
            Encoder::Ipc(writer) => writer.write(batch),
            Encoder::Text(writer) => writer.write(batch),
        }
    }

    /// Encodes the rows that wait, which ends a Parquet row group, and gives the file's size so far.
    pub fn size(&mut self) -> Result<u64> {
        match &mut self.encoder {
            Encoder::Parquet(writer) => writer.size(),
            Encoder::Ipc(writer) => writer.size(),
            Encoder::Text(writer) => writer.size(),
        }
    }

    /// Sends every row so far of CSV, JSON lines or an IPC stream to the sink, and flushes the sink.
    ///
    /// A Parquet or IPC file can't be read before it is finished, so there this does nothing.
    pub fn flush(&mut self) -> Result<()> {
        match &mut self.encoder {
            Encoder::Parquet(_) => Ok(()),
            Encoder::Ipc(writer) => writer.flush(),
            Encoder::Text(writer) => writer.flush(),
        }
    }

    /// About how much memory the rows that wait take. [`size`](Self::size) frees it.
    pub fn buffered_bytes(&self) -> usize {
        match &self.encoder {
            Encoder::Parquet(writer) => writer.buffered_bytes(),
            Encoder::Ipc(_) => 0,
            Encoder::Text(writer) => writer.buffered_bytes(),
        }
    }

    /// Writes what is left, flushes the sink and gives it back.
    pub fn finish(self) -> Result<(W, FileSummary)> {
        let (mut sink, columns) = match self.encoder {
            Encoder::Parquet(writer) => writer.finish()?,
            Encoder::Ipc(writer) => (writer.finish()?, Vec::new()),
            Encoder::Text(writer) => (writer.finish()?, Vec::new()),
        };
        sink.flush()?;
        let summary = FileSummary::new(self.rows, sink.written(), columns);
        Ok((sink.into_inner(), summary))
    }
}

impl<W: Write + Send> fmt::Debug for TableWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableWriter").field("rows", &self.rows).finish_non_exhaustive()
    }
}
