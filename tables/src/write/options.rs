//! How to write a table.

use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_schema::{Schema, SchemaRef};

use super::{TableWriter, warnings};
use crate::error::{Error, ErrorKind, Result};

/// The format of a table's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Parquet.
    Parquet,
    /// The Arrow IPC file.
    Arrow,
    /// The Arrow IPC stream.
    Arrows,
    /// CSV with a header. Structs are spread into columns, and lists and maps are JSON.
    Csv,
    /// One JSON object for each row.
    Jsonl,
}

impl Format {
    /// The format that a file's extension stands for, in any letter case.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "feather" | "ipc" => Some(Self::Arrow),
            "arrows" => Some(Self::Arrows),
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            _ => None,
        }
    }

    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::Arrows => "arrows",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
        }
    }
}

/// The compression of Parquet's pages or Arrow's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// No compression.
    None,
    /// Zstandard.
    Zstd,
    /// LZ4: raw blocks in Parquet, and frames in Arrow.
    Lz4,
    /// Snappy, for Parquet only.
    Snappy,
    /// gzip, for Parquet only.
    Gzip,
}

/// How to write a table.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Int64Array, RecordBatch};
/// use zeroparser_tables::{Codec, Format, Scalar, WriteOptions};
///
/// let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![7, 3])) as ArrayRef)])?;
/// let mut writer = WriteOptions::new(Format::Parquet).with_codec(Codec::Snappy).open(Vec::new(), &batch.schema())?;
/// writer.write(batch)?;
/// let (file, summary) = writer.finish()?;
/// assert_eq!((summary.rows(), summary.bytes()), (2, file.len() as u64));
/// assert_eq!(summary.columns()[0].max().map(|bound| bound.value()), Some(&Scalar::Signed(7)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct WriteOptions {
    pub(super) format: Format,
    codec: Option<Codec>,
    pub(super) threads: usize,
    pub(super) raw_csv: bool,
    pub(super) delta_encodings: bool,
    pub(super) truncate_nanos: bool,
    pub(super) bloom_filter: Vec<String>,
    pub(super) max_batch_memory: usize,
    /// A Parquet page ends with the piece that takes its plain values and levels past this size.
    pub(super) page_bytes: usize,
    pub(super) scratch_folder: Option<PathBuf>,
}

impl WriteOptions {
    /// The defaults of `format`.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            codec: None,
            threads: 1,
            raw_csv: false,
            delta_encodings: false,
            truncate_nanos: false,
            bloom_filter: Vec::new(),
            max_batch_memory: 2 << 30,
            page_bytes: 512 << 10,
            scratch_folder: None,
        }
    }

    /// Sets the compression. By default Parquet is zstd, and Arrow is not compressed.
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { codec: Some(codec), ..self }
    }

    /// Sets how many threads encode. The default is 1, which starts none. The file is the same for any number.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Leaves CSV text as it is, even where a spreadsheet would run it as a formula.
    pub fn with_raw_csv(self, raw_csv: bool) -> Self {
        Self { raw_csv, ..self }
    }

    /// Lets Parquet use the delta encodings. Files are smaller, but Spark 3.5 and 4.0 misread their strings.
    pub fn with_delta_encodings(self, delta_encodings: bool) -> Self {
        Self { delta_encodings, ..self }
    }

    /// Stores Parquet's nanosecond times as microseconds, rounded down. Spark and Iceberg refuse nanoseconds.
    pub fn with_truncate_nanos(self, truncate_nanos: bool) -> Self {
        Self { truncate_nanos, ..self }
    }

    /// Gives these Parquet columns a bloom filter in each row group.
    ///
    /// A path has no level for a list, as in `items.sku`. A map's columns are `key` and `value`.
    pub fn with_bloom_filter(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { bloom_filter: paths.into_iter().map(Into::into).collect(), ..self }
    }

    /// Bounds the memory that rows take once their views, dictionary keys and names are spelled out.
    ///
    /// Larger batches are written in parts, and a single larger row is an error. The default is 2 GiB, and less than
    /// 16 MiB counts as that much.
    pub fn with_max_batch_memory(self, bytes: usize) -> Self {
        Self { max_batch_memory: bytes.max(16 << 20), ..self }
    }

    /// About how many bytes of values a Parquet page holds, before compression.
    pub fn with_page_bytes(self, bytes: usize) -> Self {
        Self { page_bytes: bytes.max(1), ..self }
    }

    /// Sets where the batches of an IPC file with dictionaries wait. The default is the system's temporary folder.
    pub fn with_scratch_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch_folder: Some(folder.into()), ..self }
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    pub(super) fn codec(&self) -> Codec {
        self.codec.unwrap_or(if self.format == Format::Parquet { Codec::Zstd } else { Codec::None })
    }

    /// Refuses options that the format has no use for. [`open`](Self::open) does so too.
    pub fn check(&self) -> Result<()> {
        let problem = match (self.format, self.codec()) {
            (Format::Arrow | Format::Arrows, Codec::Snappy | Codec::Gzip) => {
                "Arrow IPC takes `with_codec` zstd, lz4 or none"
            }
            (Format::Csv | Format::Jsonl, codec) if codec != Codec::None => {
                "`with_codec` is for Parquet and Arrow; to compress text, pipe it to a compressor"
            }
            (format, _) if self.raw_csv && format != Format::Csv => "`with_raw_csv` is for CSV",
            (format, _) if self.delta_encodings && format != Format::Parquet => "`with_delta_encodings` is for Parquet",
            (format, _) if self.truncate_nanos && format != Format::Parquet => "`with_truncate_nanos` is for Parquet",
            (format, _) if !self.bloom_filter.is_empty() && format != Format::Parquet => {
                "`with_bloom_filter` is for Parquet"
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Mismatch, problem))
    }

    /// What some engines would refuse or misread in a table of `schema`, although it is valid, and what to do.
    pub fn warnings(&self, schema: &Schema) -> Vec<String> {
        warnings::about(schema, self)
    }

    /// Starts a table of `schema` in `sink`. Give a file a buffer, since Arrow IPC makes many small writes.
    pub fn open<W: Write + Send>(&self, sink: W, schema: &SchemaRef) -> Result<TableWriter<W>> {
        self.check()?;
        TableWriter::new(sink, schema, self)
    }
}
