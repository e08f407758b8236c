//! Parquet and Arrow IPC, one message in each row.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::Schema;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use zeroparser::internal::RejectEntry;
use zeroparser::{Error, MessageType};
use zeroparser_arrow::{Encoder, EncoderBuilder};

use super::{Sink, parquet_times};
use crate::exit::wrong_call;
use crate::inputs::Input;
use crate::table::{Container, guarded};

/// Parquet is read this many rows at a time, or as many as hold about [`BATCH_BYTES`].
const BATCH_ROWS: i64 = 8192;
const BATCH_BYTES: i64 = 32 << 20;

/// Encodes the tables of one run. Each may have its own columns.
pub(super) struct Tables {
    builder: EncoderBuilder,
    /// The message, unless columns may be left out.
    strict: Option<MessageType>,
    /// What has been said about columns, so that a folder of like files says it once.
    said: HashSet<String>,
}

impl Tables {
    pub fn new(builder: EncoderBuilder, strict: Option<MessageType>) -> Self {
        Self { builder, strict, said: HashSet::new() }
    }

    pub fn encode(
        &mut self,
        input: &Input,
        container: Container,
        bytes: impl Read,
        is_seekable: bool,
        sink: &mut Sink,
    ) -> Result<()> {
        let file = input.name();
        let cant_read = || format!("can't read {file}");
        let (path, mut bytes) = (is_seekable.then(|| input.path()), BufReader::new(bytes));
        let mut reader = guarded(|| open(path, container, &mut bytes)).with_context(cant_read)?;
        let mut encoder = self.builder.build(&reader.schema()).with_context(|| file.clone())?;
        if let Some(message) = &self.strict {
            refuse_partitions(input, message, &reader.schema())?;
        }
        let ignored = encoder.ignored_columns();
        let ignored = (!ignored.is_empty()).then(|| format!("columns left out: {}", ignored.join(", ")));
        let renamed = encoder.renamed_columns().iter();
        let renamed =
            renamed.map(|(column, field)| format!("column {column} is written as {field}, by its field number"));
        for note in ignored.into_iter().chain(renamed).filter(|note| self.said.insert(note.clone())) {
            sink.report.note(&note);
        }

        let mut first_row = 0;
        while let Some(batch) = guarded(|| Ok(reader.next().transpose()?)).with_context(cant_read)? {
            write(&mut encoder, &batch, &file, first_row, sink)?;
            first_row += batch.num_rows();
        }
        drop(reader);
        if container == Container::ArrowStream {
            // Reaching the end also checks a compressed stream's checksum.
            let rest = bytes.fill_buf().with_context(cant_read)?;
            ensure!(rest.is_empty(), "{file} goes on after its Arrow stream ends; give each stream as its own input");
        } else if is_seekable {
            sink.report.advance(input.size().unwrap_or(0));
        }
        Ok(())
    }
}

/// A partitioned table keeps some columns in the names of its folders, where they would be lost.
fn refuse_partitions(input: &Input, message: &MessageType, columns: &Schema) -> Result<()> {
    let is_lost = |key: &str| {
        let outermost = key.split('.').next().unwrap_or(key);
        message.fields().any(|field| field.name().eq_ignore_ascii_case(outermost))
            && !columns.fields().iter().any(|column| column.name().eq_ignore_ascii_case(key))
    };
    match input.partitions().find(|(key, _)| is_lost(key)) {
        Some((key, value)) => Err(wrong_call(format!(
            "{}: the field {key} is in the folder name {key}={value}, which is not read; \
             write the table without partitions, or leave the field out with --ignore-extra-columns",
            input.name()
        ))),
        None => Ok(()),
    }
}

/// `path` is a file that holds the same `bytes`, if there is one.
fn open<'a>(
    path: Option<&Path>,
    container: Container,
    mut bytes: impl Read + 'a,
) -> Result<Box<dyn RecordBatchReader + 'a>> {
    if container == Container::ArrowStream {
        return Ok(Box::new(StreamReader::try_new(bytes, None)?));
    }
    // These formats have their index at the end, so a pipe must wait in a file.
    let file = if let Some(path) = path {
        File::open(path)?
    } else {
        let mut file = tempfile::tempfile().context("can't make a scratch file")?;
        io::copy(&mut bytes, &mut file)?;
        file
    };
    if container == Container::ArrowFile {
        return Ok(Box::new(FileReader::try_new_buffered(file, None)?));
    }
    let metadata = parquet_times::exact_metadata(&file)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let groups = builder.metadata().row_groups().iter();
    let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).fold(1, i64::max);
    Ok(Box::new(builder.with_batch_size((BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS) as usize).build()?))
}

fn write(encoder: &mut Encoder, batch: &RecordBatch, file: &str, first_row: usize, sink: &mut Sink) -> Result<()> {
    let rows = batch.num_rows();
    let (records, bad_rows) = match encoder.encode(batch) {
        Ok(encoded) => encoded,
        // The memory limit, which is the only error that a batch of the planned schema can meet.
        Err(error) if rows <= 1 => return reject(file, first_row, &error, sink),
        Err(_) => {
            write(encoder, &batch.slice(0, rows / 2), file, first_row, sink)?;
            return write(encoder, &batch.slice(rows / 2, rows - rows / 2), file, first_row + rows / 2, sink);
        }
    };
    let mut bad_rows = bad_rows.iter();
    for record in &records {
        match record {
            Some(record) => sink.write(record)?,
            None => {
                let bad = bad_rows.next().expect("only a bad row has no record");
                reject(file, first_row + bad.row(), bad.error(), sink)?;
            }
        }
    }
    Ok(())
}

fn reject(file: &str, row: usize, error: &Error, sink: &mut Sink) -> Result<()> {
    let (column, cause) = (error.field_path(), crate::terminal::with_flags(error.cause()));
    let place = if column.is_empty() { String::new() } else { format!(", column {column}") };
    let entry = RejectEntry { file: Some(file), record: Some(row as u64), error: &cause, ..error.into() };
    sink.rejects.add_described(&format_args!("{file}: row {row}{place}: {cause}"), || entry.to_json())
}
