//! CSV and JSON lines.

use std::io::Write;
use std::mem;

use anyhow::Result;
use arrow_array::{RecordBatch, StructArray};
use arrow_schema::SchemaRef;

use super::cells::{Cells, flat_names};
use super::{FileWriter, Format, TableOptions, TableWriter};
use crate::output::Output;
use crate::{terminal, threads};

/// How many batches each thread formats between two waits for the slowest.
const BATCHES_PER_THREAD: usize = 4;

/// About the most cells formatted at once, since a null that takes a bit in a batch takes its name in JSON.
const CELLS_PER_SLICE: usize = 1 << 20;

pub fn open(output: Output, schema: &SchemaRef, options: &TableOptions) -> Result<Box<dyn FileWriter>> {
    let names = flat_names(schema.fields());
    let slice_rows = CELLS_PER_SLICE.div_ceil(names.len().max(1));
    let mut writer = TextWriter { output, options: *options, slice_rows, waiting: Vec::new() };
    if options.format == Format::Csv {
        let mut header = csv::Writer::from_writer(Vec::new());
        header.write_record(names.into_iter().map(|mut name| {
            if !options.raw_csv {
                defuse_formula(&mut name);
            }
            name
        }))?;
        emit(&mut writer.output, &header.into_inner()?)?;
    }
    Ok(Box::new(writer))
}

struct TextWriter {
    output: Output,
    options: TableOptions,
    slice_rows: usize,
    waiting: Vec<RecordBatch>,
}

impl TextWriter {
    fn write_waiting(&mut self) -> Result<()> {
        let format = |(): &mut (), batch| match self.options.format {
            Format::Csv => csv_lines(&batch, self.options.raw_csv),
            _ => json_lines(batch),
        };
        let batches = mem::take(&mut self.waiting);
        threads::map_in_order(self.options.threads, batches, format, |text| emit(&mut self.output, &text))
    }
}

impl FileWriter for TextWriter {
    fn size(&mut self) -> Result<u64> {
        self.write_waiting()?;
        Ok(self.output.written())
    }
}

impl TableWriter for TextWriter {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        for start in (0..batch.num_rows()).step_by(self.slice_rows) {
            self.waiting.push(batch.slice(start, self.slice_rows.min(batch.num_rows() - start)));
            if self.options.threads == 1 || self.waiting.len() == self.options.threads * BATCHES_PER_THREAD {
                self.write_waiting()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_waiting()?;
        self.output.commit()
    }
}

fn emit(output: &mut Output, text: &[u8]) -> Result<()> {
    if output.is_terminal() {
        return Ok(output.write_all(terminal::safe_lines(&String::from_utf8_lossy(text)).as_bytes())?);
    }
    Ok(output.write_all(text)?)
}

fn json_lines(batch: RecordBatch) -> Result<Vec<u8>> {
    let count = batch.num_rows();
    let rows = Cells::new(&StructArray::from(batch))?;
    let mut text = String::new();
    for row in 0..count {
        rows.write_json(row, &mut text);
        text.push('\n');
    }
    Ok(text.into_bytes())
}

fn csv_lines(batch: &RecordBatch, is_raw: bool) -> Result<Vec<u8>> {
    let columns = Cells::flat(batch.columns())?;
    let mut lines = csv::Writer::from_writer(Vec::new());
    let mut cell = String::new();
    for row in 0..batch.num_rows() {
        for column in &columns {
            cell.clear();
            column.write_text(row, &mut cell);
            if !is_raw && column.is_free_text() {
                defuse_formula(&mut cell);
            }
            lines.write_field(&cell)?;
        }
        lines.write_record(None::<&[u8]>)?;
    }
    Ok(lines.into_inner()?)
}

/// Puts an apostrophe before text that a spreadsheet would run. Some trim a cell first.
fn defuse_formula(cell: &mut String) {
    const STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if cell.starts_with(['\t', '\r', '\n']) || cell.trim_start().starts_with(STARTS) {
        cell.insert(0, '\'');
    }
}
