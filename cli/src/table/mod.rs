//! Where a table goes: a file, a folder of parts or the terminal.

mod capped;
mod parts;
mod preview;
mod stored;

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use clap::ValueEnum;
pub use zeroparser_tables::internal::footprint;
use zeroparser_tables::{self as tables, WriteOptions};

pub use self::capped::Capped;
pub use self::parts::{Parts, older_parts};
pub use self::preview::Preview;
pub use self::stored::{Container, guarded};
use crate::flags::given;
use crate::output::Output;
use crate::terminal;

/// Takes a table batch by batch. Dropped without `finish`, it leaves no file.
pub trait TableWriter {
    /// Adds rows after those already written.
    fn write(&mut self, batch: RecordBatch) -> Result<()>;

    /// Writes what is left and puts the output in place.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Writes a table to one file.
pub trait FileWriter: TableWriter {
    /// Encodes the rows that wait, which ends a row group, and gives the file's size so far.
    fn size(&mut self) -> Result<u64>;
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Parquet,
    Arrow,
    Arrows,
    Csv,
    Jsonl,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        Self::from_str(tables::Format::of_path(path)?.extension(), false).ok()
    }
}

impl From<Format> for tables::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Parquet => Self::Parquet,
            Format::Arrow => Self::Arrow,
            Format::Arrows => Self::Arrows,
            Format::Csv => Self::Csv,
            Format::Jsonl => Self::Jsonl,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Codec {
    #[value(alias = "uncompressed")]
    None,
    Zstd,
    Lz4,
    Snappy,
    Gzip,
}

impl From<Codec> for tables::Codec {
    fn from(codec: Codec) -> Self {
        match codec {
            Codec::None => Self::None,
            Codec::Zstd => Self::Zstd,
            Codec::Lz4 => Self::Lz4,
            Codec::Snappy => Self::Snappy,
            Codec::Gzip => Self::Gzip,
        }
    }
}

/// The name of `codec` in a Parquet footer.
pub fn compression(codec: Codec) -> parquet::basic::Compression {
    tables::internal::compression(codec.into())
}

/// How to write a table.
#[derive(Clone, Copy)]
pub struct TableOptions {
    pub format: Format,
    /// Left out, Parquet is zstd and the rest is not compressed.
    pub codec: Option<Codec>,
    /// Leaves CSV text as it is, even where a spreadsheet would run it.
    pub raw_csv: bool,
    /// Lets Parquet use the delta encodings, which not every engine reads correctly.
    pub delta_encodings: bool,
    pub threads: usize,
}

impl TableOptions {
    fn for_library(&self) -> WriteOptions {
        let options = WriteOptions::new(self.format.into())
            .with_threads(self.threads)
            .with_raw_csv(self.raw_csv)
            .with_delta_encodings(self.delta_encodings);
        given(options, self.codec.map(Into::into), WriteOptions::with_codec)
    }

    /// Refuses options that the format has no use for.
    pub fn check(&self) -> Result<()> {
        Ok(self.for_library().check()?)
    }

    /// Starts a table of `schema` in `output`.
    pub fn open(&self, output: Output, schema: &SchemaRef) -> Result<Box<dyn FileWriter>> {
        match self.format {
            Format::Parquet => output.refuse_terminal("Parquet")?,
            Format::Arrow | Format::Arrows => output.refuse_terminal("Arrow")?,
            Format::Csv | Format::Jsonl => {}
        }
        let options = self.for_library().with_scratch_folder(output.scratch_folder());
        Ok(Box::new(options.open(Shown { is_terminal: output.is_terminal(), output }, schema)?))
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

impl TableWriter for tables::TableWriter<Shown> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        Ok(Self::write(self, batch)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Self::finish(*self)?.0.output.commit()
    }
}

impl FileWriter for tables::TableWriter<Shown> {
    fn size(&mut self) -> Result<u64> {
        Ok(Self::size(self)?)
    }
}
