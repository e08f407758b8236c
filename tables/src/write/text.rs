//! CSV and JSON lines.

use std::io::{self, Write};
use std::mem;

use arrow_array::{RecordBatch, StructArray};
use arrow_schema::SchemaRef;
use csv::IntoInnerError;

use super::cells::{Cells, flat_names};
use super::weight::Scale;
use super::{Format, Sink, WriteOptions, row_too_large};
use crate::error::Result;
use crate::threads;

/// How many batches each thread formats between two waits for the slowest.
const BATCHES_PER_THREAD: usize = 4;

/// About the most text formatted at once.
const SLICE_BYTES: usize = 8 << 20;

/// About the most cells formatted at once, since CSV spreads out even a struct that is null.
const CELLS_PER_SLICE: usize = 1 << 20;

pub struct TextWriter<W> {
    sink: Sink<W>,
    options: WriteOptions,
    slice_rows: usize,
    waiting: Vec<RecordBatch>,
    /// About the size of their text.
    waiting_bytes: usize,
}

impl<W: Write> TextWriter<W> {
    pub fn new(mut sink: Sink<W>, schema: &SchemaRef, options: &WriteOptions) -> Result<Self> {
        let names = flat_names(schema.fields());
        let slice_rows = CELLS_PER_SLICE.div_ceil(names.len().max(1));
        if options.format == Format::Csv {
            let mut header = csv::Writer::from_writer(Vec::new());
            let names = names.into_iter().map(|mut name| {
                if !options.raw_csv {
                    defuse_formula(&mut name);
                }
                name
            });
            header.write_record(names).map_err(io::Error::from)?;
            sink.write_all(&header.into_inner().map_err(IntoInnerError::into_error)?)?;
        }
        Ok(Self { sink, options: options.clone(), slice_rows, waiting: Vec::new(), waiting_bytes: 0 })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let WriteOptions { threads, max_batch_memory, .. } = self.options;
        let mut start = 0;
        while start < batch.num_rows() {
            let rows = start..batch.num_rows().min(start + self.slice_rows);
            let (count, weight) = Scale::NamedValues.take(&batch, rows, SLICE_BYTES);
            self.waiting.push(batch.slice(start, count));
            self.waiting_bytes = self.waiting_bytes.saturating_add(weight);
            if threads == 1
                || self.waiting.len() >= threads * BATCHES_PER_THREAD
                || self.waiting_bytes >= max_batch_memory
            {
                self.write_waiting()?;
            }
            start += count;
        }
        Ok(())
    }

    pub fn size(&mut self) -> Result<u64> {
        self.write_waiting()?;
        Ok(self.sink.written())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.write_waiting()?;
        Ok(self.sink.flush()?)
    }

    pub fn buffered_bytes(&self) -> usize {
        self.waiting_bytes
    }

    pub fn finish(mut self) -> Result<Sink<W>> {
        self.write_waiting()?;
        Ok(self.sink)
    }

    fn write_waiting(&mut self) -> Result<()> {
        let format = |(): &mut (), batch| match self.options.format {
            Format::Csv => csv_lines(&batch, self.options.raw_csv, self.options.max_batch_memory),
            _ => json_lines(batch, self.options.max_batch_memory),
        };
        let batches = mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        threads::map_in_order(self.options.threads, batches, format, |text| Ok(self.sink.write_all(&text)?))
    }
}

fn json_lines(batch: RecordBatch, row_bytes: usize) -> Result<Vec<u8>> {
    let count = batch.num_rows();
    let rows = Cells::new(&StructArray::from(batch))?;
    let mut text = String::new();
    for row in 0..count {
        let end = text.len().saturating_add(row_bytes);
        rows.write_json(row, &mut text, end);
        if text.len() > end {
            return Err(row_too_large(row_bytes));
        }
        text.push('\n');
    }
    Ok(text.into_bytes())
}

fn csv_lines(batch: &RecordBatch, is_raw: bool, row_bytes: usize) -> Result<Vec<u8>> {
    let columns = Cells::flat(batch.columns())?;
    let mut lines = csv::Writer::from_writer(Vec::new());
    let mut cell = String::new();
    for row in 0..batch.num_rows() {
        let mut room = row_bytes;
        for column in &columns {
            cell.clear();
            column.write_text(row, &mut cell, room);
            room = room.checked_sub(cell.len()).ok_or_else(|| row_too_large(row_bytes))?;
            if !is_raw && column.is_free_text() {
                defuse_formula(&mut cell);
            }
            lines.write_field(&cell).map_err(io::Error::from)?;
        }
        lines.write_record(None::<&[u8]>).map_err(io::Error::from)?;
    }
    Ok(lines.into_inner().map_err(IntoInnerError::into_error)?)
}

/// Puts an apostrophe before text that a spreadsheet would run. Some trim a cell first.
fn defuse_formula(cell: &mut String) {
    const STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if cell.starts_with(['\t', '\r', '\n']) || cell.trim_start().starts_with(STARTS) {
        cell.insert(0, '\'');
    }
}
