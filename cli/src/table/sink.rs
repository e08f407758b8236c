//! Where `convert` puts its batches: a file, a folder or the terminal.

use std::io::{self, Write};
use std::iter;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use zeroparser_arrow::internal::Packer;
use zeroparser_tables::{Folder, FolderWriter, TableWriter, WriteOptions};

use super::Preview;
use crate::output::{Draft, Output, OutputFolder};
use crate::terminal;

/// Takes a table batch by batch. Dropped without `finish`, it leaves no file.
pub struct TableSink {
    writer: Writer,
    /// Each thread's decoder leaves a batch half full at the end of every job, so batches
    /// under a cap are packed once more where they come together.
    packer: Option<Packer>,
    /// Whether a reader can see what is written before it is complete.
    is_stream: bool,
}

enum Writer {
    File(TableWriter<Shown>),
    Folder(Box<FolderWriter<OutputFolder>>),
    Preview(Preview),
}

impl TableSink {
    pub fn file(output: Output, schema: &SchemaRef, options: WriteOptions) -> Result<Self> {
        let options = options.with_scratch_folder(output.scratch_folder());
        let is_stream = output.is_stream();
        let writer = options.open(Shown { is_terminal: output.is_terminal(), output }, schema)?;
        Ok(Self { is_stream, ..Self::of(Writer::File(writer)) })
    }

    pub fn folder(writer: FolderWriter<OutputFolder>) -> Self {
        Self::of(Writer::Folder(writer.into()))
    }

    pub fn preview(preview: Preview) -> Self {
        Self::of(Writer::Preview(preview))
    }

    fn of(writer: Writer) -> Self {
        Self { writer, packer: None, is_stream: false }
    }

    pub fn with_packer(self, packer: Option<Packer>) -> Self {
        Self { packer, ..self }
    }

    /// Adds rows after those already written.
    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let Some(packer) = &mut self.packer else { return self.writer.write(batch) };
        packer.push(&batch);
        iter::from_fn(|| packer.pop()).try_for_each(|full| self.writer.write(full))
    }

    /// Lets the reader of a stream see the rows so far, except those that wait to fill a batch under a cap.
    pub fn flush(&mut self) -> Result<()> {
        match &mut self.writer {
            Writer::File(writer) if self.is_stream => Ok(writer.flush()?),
            _ => Ok(()),
        }
    }

    /// Lets it see those too.
    pub fn release(&mut self) -> Result<()> {
        if self.is_stream {
            self.unpack()?;
        }
        self.flush()
    }

    fn unpack(&mut self) -> Result<()> {
        iter::from_fn(|| self.packer.as_mut()?.flush()).try_for_each(|batch| self.writer.write(batch))
    }

    /// Writes what is left, and gives the draft to publish unless the output is a stream.
    pub fn finish(mut self) -> Result<Option<Draft>> {
        self.unpack()?;
        match self.writer {
            Writer::File(writer) => writer.finish()?.0.output.finish(),
            Writer::Folder(writer) => writer.finish()?.finish().map(Some),
            Writer::Preview(preview) => preview.finish().map(|()| None),
        }
    }
}

impl Writer {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::File(writer) => Ok(writer.write(batch)?),
            Self::Folder(writer) => Ok(writer.write(batch)?),
            Self::Preview(preview) => preview.write(&batch),
        }
    }
}

impl Folder for OutputFolder {
    type File = Output;

    fn create(&mut self, partition: &str) -> io::Result<Output> {
        self.next_file(partition)
    }
}

/// An output that escapes what would drive a terminal. The text writers hand over whole characters.
struct Shown {
    output: Output,
    is_terminal: bool,
}

impl Write for Shown {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.output.write(bytes);
        }
        self.output.write_all(terminal::safe_lines(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
