//! The Parquet and Arrow files that a command reads.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::panic;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use zeroparser::internal::{compression_of, decompressed};
use zeroparser_tables::internal::{is_guarded, threads};
use zeroparser_tables::{Container, ReadOptions, TableReader};

use crate::exit::wrong_call;
use crate::flags::given;
use crate::inputs::{self, Input};
use crate::report::Report;

/// Keeps quiet about the panics that the readers of damaged files turn into errors.
fn silence_caught_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !is_guarded() {
            report(panic);
        }
    }));
}

/// Readies the command for reading tables, and gives the limits. Its threads have room for the deepest table that `convert` can write.
pub fn options(max_batch_memory: Option<usize>) -> ReadOptions {
    static HOOK: Once = Once::new();
    HOOK.call_once(silence_caught_panics);
    given(ReadOptions::new().with_max_depth(threads::DEEPEST), max_batch_memory, ReadOptions::with_max_batch_memory)
}

/// Like [`inputs::list`], but it refuses a folder that holds files of a table format. Such a folder also holds rows that
/// were deleted or never committed, which only the table's log tells from the others.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let inputs = inputs::list(paths)?;
    let mut seen = HashSet::new();
    for folder in paths.iter().filter(|path| path.is_dir()) {
        let parents = inputs.iter().filter_map(|input| input.path().parent()).filter(|path| path.starts_with(folder));
        for parent in parents.flat_map(|parent| parent.ancestors().take_while(|path| path.starts_with(folder))) {
            if !seen.insert(parent.to_owned()) {
                continue;
            }
            let real = fs::canonicalize(parent).with_context(|| format!("can't read {}", parent.display()))?;
            let mut around = real.ancestors().take_while(|&path| path == real || seen.insert(path.to_owned()));
            if let Some((root, format)) = around.find_map(|path| Some((path, table_format(path)?))) {
                return Err(wrong_call(format!(
                    "{} is {format} table, so the folder {} can hold files that are no part of it; \
                     export the table with an engine that reads it, or name the files",
                    root.display(),
                    folder.display()
                )));
            }
        }
    }
    Ok(inputs)
}

fn table_format(folder: &Path) -> Option<&'static str> {
    let has_iceberg_metadata = || {
        let mut entries = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))
    };
    match () {
        () if folder.join("_delta_log").is_dir() => Some("a Delta"),
        () if folder.join(".hoodie").is_dir() => Some("a Hudi"),
        () => has_iceberg_metadata().then_some("an Iceberg"),
    }
}

/// What an input holds, once any gzip or zstd around it is taken off.
pub enum Contents {
    Table(TableReader<'static>),
    Other(Box<dyn Read + Send>),
}

/// Starts reading `input`, whose first bytes say what it is. Its bytes count as progress as they are read.
pub fn open(input: &Input, options: ReadOptions, report: &Report) -> Result<Contents> {
    let (head, bytes) = peek(input.open()?).with_context(|| cant_read(input))?;
    let open = || {
        let tracked: Box<dyn Read + Send> = Box::new(report.track(bytes));
        let compression = compression_of(&head);
        let (head, mut bytes) = match compression {
            Some(compression) => peek(decompressed(compression, BufReader::new(tracked))?)?,
            None => (head, tracked),
        };
        anyhow::Ok(Contents::Table(match (Container::of(&head), input.size().filter(|_| compression.is_none())) {
            (None, _) => return Ok(Contents::Other(bytes)),
            (Some(Container::ArrowStream), _) => TableReader::stream(bytes, options)?,
            (_, Some(size)) => {
                let file = Tracked { file: File::open(input.path())?, left: size.into(), report: report.clone() };
                TableReader::open(file, options)?
            }
            // These formats have their index at the end, so a pipe must wait in a file.
            (_, None) => {
                let mut file = tempfile::tempfile().context("can't make a scratch file")?;
                io::copy(&mut bytes, &mut file)?;
                TableReader::open(file, options)?
            }
        }))
    };
    open().with_context(|| cant_read(input))
}

/// Whether `input` is a file that holds a table. A pipe is not looked into.
pub fn is_table(input: &Input) -> bool {
    let bytes = input.size().and_then(|_| input.open().ok());
    bytes.and_then(|bytes| peek(bytes).ok()).is_some_and(|(head, _)| Container::of(&head).is_some())
}

/// What is said of an input whose column `name` is only a range in pandas' metadata.
pub fn unstored_index(input: &Input, name: &str) -> String {
    let file = input.name();
    format!("{file} has no values for its pandas index {name:?}, only a range; write it with index=True to keep them")
}

/// What is said before an input's error.
pub fn cant_read(input: &Input) -> String {
    format!("can't read {}", input.name())
}

/// The first bytes, which tell a format, and all the bytes.
pub fn peek(mut bytes: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(8).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

/// A file that counts as its size in progress, though some parts are read twice and others never.
struct Tracked {
    file: File,
    left: AtomicU64,
    report: Report,
}

impl Tracked {
    fn advance(&self, bytes: u64) {
        let bytes = bytes.min(self.left.load(Relaxed));
        self.left.fetch_sub(bytes, Relaxed);
        self.report.advance(bytes);
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.advance(u64::MAX);
    }
}

impl Length for Tracked {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for Tracked {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.file.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.advance(length as u64);
        self.file.get_bytes(start, length)
    }
}

/// A file that is opened for each read, as there can be more inputs than file descriptors.
pub struct Reopened {
    pub path: PathBuf,
    pub size: u64,
}

impl Length for Reopened {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Reopened {
    type T = File;

    fn get_read(&self, start: u64) -> Result<File, ParquetError> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        Ok(file)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        File::open(&self.path)?.get_bytes(start, length)
    }
}
