//! `--file-bytes`: a table as numbered files in a folder.
//!
//! How large rows are in a file is known only once they are encoded. So a file is filled in steps:
//! each takes the rows that should nearly fill what is left, going by the step before.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use clap::ValueEnum;
use tempfile::TempDir;
use zeroparser_arrow::internal::{data_bytes, longest};

use super::{FileWriter, Format, TableOptions, TableWriter};
use crate::exit::wrong_call;
use crate::interrupt;
use crate::output::{Output, folder_of};

/// A step aims at this share of the room that is left, in case its rows encode worse than the last.
const AIM: f64 = 0.92;
/// A file ends once it is this full.
const FULL: f64 = 0.8;
/// Until a step has shown otherwise, text is taken to be this much larger than Arrow's buffers.
const TEXT_RATIO: f64 = 64.0;
/// A step takes at most this many times the data of the largest before it, as a few rows say little about many.
const GROWTH: usize = 6;

pub struct Parts {
    folder: PathBuf,
    /// A hidden folder that holds the parts until all are written.
    draft: TempDir,
    schema: SchemaRef,
    options: TableOptions,
    file_bytes: f64,
    /// Whether a batch may be cut. One that was packed to a size is not.
    may_cut: bool,
    count: usize,
    current: Option<Part>,
    /// Encoded bytes for each byte of Arrow data.
    ratio: f64,
    /// The most Arrow data in any step so far.
    largest_step: Option<usize>,
    /// What the last file grew by when it was closed; at first, the size of a file with no rows.
    footer_bytes: f64,
}

struct Part {
    writer: Box<dyn FileWriter>,
    /// Its size after the last step.
    bytes: f64,
    /// The Arrow data in this step.
    step: usize,
    has_rows: bool,
}

/// The files in `folder` that a run with this format would replace.
pub fn older_parts(folder: &Path, format: Format) -> Vec<PathBuf> {
    let suffix = format!(".{}", extension(format));
    let is_part = |name: &str| {
        let number = name.strip_prefix("part-").and_then(|rest| rest.strip_suffix(&suffix));
        number.is_some_and(|number| number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_part)).map(|entry| entry.path()).collect()
}

fn extension(format: Format) -> String {
    format.to_possible_value().expect("every format has a name").get_name().to_owned()
}

impl Parts {
    pub fn create(
        folder: &Path,
        schema: &SchemaRef,
        options: TableOptions,
        file_bytes: usize,
        may_cut: bool,
    ) -> Result<Self> {
        if folder.exists() && !folder.is_dir() {
            return Err(wrong_call(format!("--file-bytes fills a folder, and {} is a file", folder.display())));
        }
        let mut unfinished = interrupt::unfinished();
        let draft = tempfile::Builder::new()
            .prefix(".zeroparser-")
            .suffix(".tmp")
            .tempdir_in(if folder.is_dir() { folder } else { folder_of(folder) })
            .with_context(|| cant_write(folder))?;
        unfinished.push(draft.path().to_owned());
        drop(unfinished);
        let ratio = if matches!(options.format, Format::Csv | Format::Jsonl) { TEXT_RATIO } else { 1.0 };
        let (folder, schema, file_bytes) = (folder.to_owned(), schema.clone(), file_bytes as f64);
        let mut parts = Self {
            folder,
            draft,
            schema,
            options,
            file_bytes,
            may_cut,
            count: 0,
            current: None,
            ratio,
            largest_step: None,
            footer_bytes: 0.0,
        };
        // This file stays if no rows come. Otherwise the first part replaces it.
        parts.current = Some(parts.open()?);
        parts.close()?;
        parts.count = 0;
        Ok(parts)
    }

    fn name(&self, number: usize) -> String {
        format!("part-{number:05}.{}", extension(self.options.format))
    }

    fn open(&self) -> Result<Part> {
        let output = Output::create(&self.draft.path().join(self.name(self.count)))?;
        let mut writer = self.options.open(output, &self.schema)?;
        Ok(Part { bytes: writer.size()? as f64, writer, step: 0, has_rows: false })
    }

    fn close(&mut self) -> Result<()> {
        let Some(mut part) = self.current.take() else { return Ok(()) };
        let before = part.writer.size()?;
        part.writer.finish()?;
        let file =
            fs::metadata(self.draft.path().join(self.name(self.count))).with_context(|| cant_write(&self.folder))?;
        self.footer_bytes = file.len().saturating_sub(before) as f64;
        self.count += 1;
        Ok(())
    }

    fn publish(self) -> std::io::Result<()> {
        let mut unfinished = interrupt::unfinished();
        unfinished.retain(|path| path != self.draft.path());
        if !self.folder.is_dir() {
            return fs::rename(self.draft.path(), &self.folder);
        }
        older_parts(&self.folder, self.options.format).into_iter().try_for_each(fs::remove_file)?;
        let mut names = (0..self.count.max(1)).map(|number| self.name(number));
        names.try_for_each(|name| fs::rename(self.draft.path().join(&name), self.folder.join(&name)))
    }
}

fn cant_write(folder: &Path) -> String {
    format!("can't write {}", folder.display())
}

impl TableWriter for Parts {
    fn write(&mut self, mut batch: RecordBatch) -> Result<()> {
        while batch.num_rows() > 0 {
            let mut part = self.current.take().map_or_else(|| self.open(), Ok)?;
            let room = self.file_bytes - self.footer_bytes - part.bytes;
            let size = |rows| data_bytes(&batch, 0..rows).max(rows.div_ceil(8));
            let trusted =
                self.largest_step.filter(|_| self.may_cut).map_or(usize::MAX, |step| step.saturating_mul(GROWTH));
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
                batch = batch.slice(rows, batch.num_rows() - rows);
            }
            let mut is_full = batch.num_rows() > 0;
            if is_full && part.step == 0 && most == trusted {
                // The next row is larger than any step so far, which is no reason to end the file.
                (self.largest_step, is_full) = (Some(trusted), false);
            } else if is_full && part.step > 0 {
                let bytes = part.writer.size()? as f64;
                self.largest_step = self.largest_step.max(Some(part.step));
                self.ratio = (bytes - part.bytes).max(1.0) / std::mem::take(&mut part.step) as f64;
                part.bytes = bytes;
                is_full = bytes + self.footer_bytes >= self.file_bytes * FULL;
            }
            self.current = Some(part);
            if is_full {
                self.close()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.close()?;
        let failure = cant_write(&self.folder);
        self.publish().context(failure)
    }
}
