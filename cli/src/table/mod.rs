//! Writers of record batches, one for each output format.

mod capped;
mod cells;
mod dictionaries;
mod ipc;
mod nested;
mod parquet;
mod parts;
mod preview;
mod stored;
mod text;

use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use clap::ValueEnum;

pub use self::capped::Capped;
pub use self::nested::footprint;
pub use self::parquet::compression;
pub use self::parts::{Parts, older_parts};
pub use self::preview::Preview;
pub use self::stored::{Container, guarded};
use crate::exit::wrong_call;
use crate::output::Output;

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
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "pq" => Some(Self::Parquet),
            "feather" | "ipc" => Some(Self::Arrow),
            "ndjson" => Some(Self::Jsonl),
            extension => Self::from_str(extension, false).ok(),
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
    /// Refuses options that the format has no use for.
    pub fn check(&self) -> Result<()> {
        match (self.format, self.codec) {
            (Format::Arrow | Format::Arrows, Some(Codec::Snappy | Codec::Gzip)) => {
                Err(wrong_call("Arrow IPC takes --codec zstd, lz4 or none"))
            }
            (Format::Csv | Format::Jsonl, Some(codec)) if codec != Codec::None => {
                Err(wrong_call("--codec is for Parquet and Arrow; to compress text, pipe -o - to a compressor"))
            }
            (format, _) if self.raw_csv && format != Format::Csv => Err(wrong_call("--raw-csv is for --to csv")),
            (format, _) if self.delta_encodings && format != Format::Parquet => {
                Err(wrong_call("--delta-encodings is for --to parquet"))
            }
            _ => Ok(()),
        }
    }

    fn parquet_codec(&self) -> Codec {
        self.codec.unwrap_or(Codec::Zstd)
    }

    /// Starts a table of `schema` in `output`.
    pub fn open(&self, output: Output, schema: &SchemaRef) -> Result<Box<dyn FileWriter>> {
        match self.format {
            Format::Parquet => {
                output.refuse_terminal("Parquet")?;
                parquet::open(output, schema, *self)
            }
            Format::Arrow | Format::Arrows => {
                output.refuse_terminal("Arrow")?;
                ipc::open(output, schema, self)
            }
            Format::Csv | Format::Jsonl => text::open(output, schema, self),
        }
    }
}
