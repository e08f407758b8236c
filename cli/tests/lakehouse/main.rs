//! Target schemas, size caps and compaction, through the command line.

mod column;
mod compact;
mod folders;
mod renamed;
mod sizes;
mod target;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;

/// A scratch folder that commands run in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders on its way.
    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn put_parquet(&self, name: &str, batch: &RecordBatch) {
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(batch).unwrap();
        self.put(name, writer.into_inner().unwrap());
    }

    /// The lines on standard output.
    fn lines(&self, arguments: &str) -> Vec<String> {
        String::from_utf8(self.run(0, arguments).stdout).unwrap().lines().map(str::to_owned).collect()
    }

    /// The sorted names in a subfolder, hidden ones included.
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn run(&self, status: i32, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zeroparser"));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// Returns standard error.
    fn fail(&self, status: i32, arguments: &str) -> String {
        String::from_utf8(self.run(status, arguments).stderr).unwrap()
    }

    /// Returns standard error.
    fn succeed(&self, arguments: &str) -> String {
        self.fail(0, arguments)
    }
}
