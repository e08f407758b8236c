//! Where one file ends and the next begins.
//!
//! How large rows are in a file is known only once they are encoded. So a file is filled in steps:
//! each takes the rows that should nearly fill what is left, going by the step before.

use std::io::{self, Write};
use std::mem;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use zeroparser_arrow::internal::{data_bytes, longest};

use crate::error::Result;
use crate::{Format, TableWriter, WriteOptions};

/// A step aims at this share of the room that is left, in case its rows encode worse than the last.
const AIM: f64 = 0.92;
/// A file ends once it is this full.
const FULL: f64 = 0.8;
/// Until a step has shown otherwise, text is taken to be this much larger than Arrow's buffers.
const TEXT_RATIO: f64 = 64.0;
/// A step takes at most this many times the data of the largest before it, as a few rows say little about many.
const GROWTH: usize = 6;

/// A file that is being filled.
pub(super) struct Part<W: Write + Send> {
    pub writer: TableWriter<W>,
    /// Its size after the last step.
    bytes: f64,
    /// The Arrow data in this step.
    step: usize,
    has_rows: bool,
}

impl<W: Write + Send> Part<W> {
    pub fn new(mut writer: TableWriter<W>) -> Result<Self> {
        Ok(Self { bytes: writer.size()? as f64, writer, step: 0, has_rows: false })
    }
}

/// What the steps so far have shown about a table's files.
pub(super) struct Sizer {
    file_bytes: f64,
    may_cut: bool,
    /// Encoded bytes for each byte of Arrow data.
    ratio: f64,
    /// The most Arrow data in any step so far.
    largest_step: Option<usize>,
    /// What the last file grew by when it was closed.
    pub footer_bytes: Option<u64>,
}

impl Sizer {
    pub fn new(file_bytes: usize, may_cut: bool, format: Format) -> Self {
        let ratio = if matches!(format, Format::Csv | Format::Jsonl) { TEXT_RATIO } else { 1.0 };
        Self { file_bytes: file_bytes as f64, may_cut, ratio, largest_step: None, footer_bytes: None }
    }

    /// Until a file has been closed, goes by the footer of one with no rows.
    pub fn learn_footer(&mut self, options: &WriteOptions, schema: &SchemaRef) -> Result<()> {
        if self.footer_bytes.is_none() {
            let mut empty = options.open(io::sink(), schema)?;
            let before = empty.size()?;
            self.footer_bytes = Some(empty.finish()?.1.bytes().saturating_sub(before));
        }
        Ok(())
    }

    /// Moves the rows that fit from the start of `batch` to `part`, and says whether that is full.
    pub fn fill<W: Write + Send>(&mut self, part: &mut Part<W>, batch: &mut RecordBatch) -> Result<bool> {
        let footer_bytes = self.footer_bytes.unwrap_or(0) as f64;
        let room = self.file_bytes - footer_bytes - part.bytes;
        let size = |rows| data_bytes(batch, 0..rows).max(rows.div_ceil(8));
        let trusted = self.largest_step.filter(|_| self.may_cut).map_or(usize::MAX, |step| step.saturating_mul(GROWTH));
        let most = trusted.min((room * AIM / self.ratio) as usize);
        let fits = |rows| part.step + size(rows) <= most;
        let rows = match batch.num_rows() {
            all if fits(all) => all,
            all if self.may_cut => longest(all, fits).max(usize::from(!part.has_rows)),
            all => all * usize::from(!part.has_rows),
        };
        if rows > 0 {
            part.step += size(rows);
            part.has_rows = true;
            part.writer.write(batch.slice(0, rows))?;
            *batch = batch.slice(rows, batch.num_rows() - rows);
        }
        if batch.num_rows() == 0 {
            return Ok(false);
        }
        if part.step == 0 {
            // A row that is only larger than any step so far is no reason to end the file.
            if most == trusted {
                self.largest_step = Some(trusted);
            }
            return Ok(most != trusted);
        }
        let bytes = part.writer.size()? as f64;
        self.largest_step = self.largest_step.max(Some(part.step));
        self.ratio = (bytes - part.bytes).max(1.0) / mem::take(&mut part.step) as f64;
        part.bytes = bytes;
        Ok(bytes + footer_bytes >= self.file_bytes * FULL)
    }
}
