//! A scratch folder to run the command in, and readers of what it writes.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::thread;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_select::concat::concat_batches;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;
use tempfile::TempDir;
use zeroparser_corpus::{DAMAGED_ORDERS, ORDERS, SHOP};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zeroparser");

/// The flags that name an order's schema and framing.
pub const ORDER: &str = "-s shop.proto -m Order --framing varint";

/// A folder that starts with `shop.proto`, `orders.pb` and `damaged.pb`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("shop.proto", SHOP.source);
        folder.write("orders.pb", ORDERS.bytes);
        folder.write("damaged.pb", DAMAGED_ORDERS.bytes);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, hidden ones included, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments, and all three streams piped.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.feed(arguments, b"")
    }

    pub fn feed(&self, arguments: &str, input: &[u8]) -> Finished {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            // The command may stop before it has read everything.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap().into()
        })
    }

    /// The batches of a Parquet or Arrow file, by its extension.
    pub fn batches(&self, name: &str) -> Box<dyn RecordBatchReader> {
        let file = File::open(self.path(name)).unwrap();
        match name.rsplit('.').next() {
            Some("parquet") => Box::new(ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap()),
            Some("arrow") => Box::new(FileReader::try_new(file, None).unwrap()),
            _ => Box::new(StreamReader::try_new(file, None).unwrap()),
        }
    }

    pub fn table(&self, name: &str) -> RecordBatch {
        let reader = self.batches(name);
        concat_batches(&reader.schema(), &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
    }

    pub fn ids(&self, name: &str) -> Vec<u64> {
        self.table(name)["id"].as_primitive::<UInt64Type>().values().to_vec()
    }
}

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self { status: output.status.code(), stdout: output.stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected {words:?} in {:?}", self.stderr);
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}

pub fn json_lines(text: &[u8]) -> Vec<Value> {
    str::from_utf8(text).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The ids of the first `count` orders of the corpus.
pub fn order_ids(count: u64) -> Vec<u64> {
    (1001..1001 + count).collect()
}
