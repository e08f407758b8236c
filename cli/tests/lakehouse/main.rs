//! Target schemas, size caps and compaction, through the command line.

mod compact;
mod sizes;
mod target;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

/// A scratch folder that commands run in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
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
