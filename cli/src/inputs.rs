//! The files that a command reads.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

use crate::exit::wrong_call;
use crate::output::{is_standard, real_path};

/// A file, or standard input.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    size: Option<u64>,
}

impl Input {
    /// The path as given, or `-`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path as text, for messages and the `_file` column.
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The size in bytes, which a pipe doesn't have.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Starts reading it, unbuffered.
    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        if is_standard(&self.path) {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(&self.path).with_context(|| cant_read(&self.path))?))
    }
}

fn cant_read(path: &Path) -> String {
    format!("can't read {}", path.display())
}

/// The inputs in the order given. A folder stands for the files under it, sorted by name, except
/// those that begin with `.` or `_`, as Hadoop's markers and checksums do. A partition such as `_kind=a` counts.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Input>> {
    if paths.iter().filter(|path| is_standard(path)).count() > 1 {
        return Err(wrong_call("standard input (-) can be read only once"));
    }
    let mut inputs = Vec::new();
    for path in paths {
        if is_standard(path) {
            inputs.push(Input { path: path.clone(), size: None });
            continue;
        }
        let metadata = fs::metadata(path).with_context(|| cant_read(path))?;
        if metadata.is_dir() {
            inputs.extend(files_under(path)?);
        } else {
            inputs.push(Input { path: path.clone(), size: metadata.is_file().then_some(metadata.len()) });
        }
    }
    Ok(inputs)
}

fn files_under(folder: &Path) -> Result<Vec<Input>> {
    let is_shown = |entry: &DirEntry| match entry.file_name().as_encoded_bytes() {
        [b'_', rest @ ..] => entry.file_type().is_dir() && rest.contains(&b'='),
        name => !name.starts_with(b"."),
    };
    let is_hidden = |name: &OsStr| matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]);
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = match entry {
            // A link is followed before its name is looked at, and an editor's lock is a link to nowhere.
            Err(error) if error.depth() > 0 && error.path().and_then(Path::file_name).is_some_and(is_hidden) => {
                continue;
            }
            entry => entry.with_context(|| cant_read(folder))?,
        };
        if entry.file_type().is_file() {
            let size = entry.metadata().with_context(|| cant_read(entry.path()))?.len();
            files.push(Input { path: entry.into_path(), size: Some(size) });
        }
    }
    if files.is_empty() {
        return Err(wrong_call(format!("the folder {} holds no files", folder.display())));
    }
    Ok(files)
}

/// The size of all inputs, unless one is a pipe.
pub fn total_size(inputs: &[Input]) -> Option<u64> {
    inputs.iter().map(|input| input.size).sum()
}

/// Refuses an output that is one of the files being read, under any name, or is another output.
pub fn refuse_overlap<'a>(read: impl IntoIterator<Item = &'a Path>, written: &[&Path]) -> Result<()> {
    for (index, path) in written.iter().enumerate() {
        let is_device = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
        let is_same =
            |other: &&Path| other == path || real_path(other).is_some_and(|other| Some(other) == real_path(path));
        let file = regular_file(path, Handle::stdout);
        let is_same = |other: &&Path| is_same(other) || file.is_some() && regular_file(other, Handle::stdout) == file;
        if !is_device && written[..index].iter().any(is_same) {
            return Err(wrong_call(format!("{} is named for two outputs", path.display())));
        }
    }
    let existing: Vec<_> = written.iter().filter_map(|path| regular_file(path, Handle::stdout)).collect();
    if existing.is_empty() {
        return Ok(());
    }
    match read.into_iter().find(|path| regular_file(path, Handle::stdin).is_some_and(|file| existing.contains(&file))) {
        Some(path) => {
            Err(wrong_call(format!("{} is both an input and an output; name another output", path.display())))
        }
        None => Ok(()),
    }
}

/// The identity of a regular file. A named pipe is never opened, since that would wait for its other end.
fn regular_file(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_standard(path) {
        return standard().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()));
    }
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}
