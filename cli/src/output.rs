//! An output that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use crate::exit::wrong_call;
use crate::interrupt;

/// Large enough to gather small writes, and small enough that column buffers pass it uncopied.
const BUFFER_BYTES: usize = 16 << 10;

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A buffered file or standard output. Dropped without [`commit`](Self::commit), it leaves no
/// file behind and an older one untouched. A device or a pipe is written as it goes.
pub struct Output {
    writer: BufWriter<File>,
    name: String,
    draft: Option<Draft>,
}

impl Output {
    /// Starts the file at `path`, or standard output for `-`.
    pub fn create(path: &Path) -> Result<Self> {
        if is_standard(path) {
            return Self::stdout();
        }
        if path.is_dir() {
            return Err(wrong_call(format!("the output {} is a folder; name a file", path.display())));
        }
        let name = path.display().to_string();
        let (file, draft) = open(path).with_context(|| format!("can't write {name}"))?;
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), name, draft })
    }

    /// Standard output, without the standard library's search for line ends.
    pub fn stdout() -> Result<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        let file = File::from(handle.context("can't write standard output")?);
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), name: "standard output".into(), draft: None })
    }

    /// Whether a person sees what is written.
    pub fn is_terminal(&self) -> bool {
        self.writer.get_ref().is_terminal()
    }

    /// Refuses to go on if `what`, a binary format, would land on a terminal.
    pub fn refuse_terminal(&self, what: &str) -> Result<()> {
        if self.is_terminal() {
            return Err(wrong_call(format!("{what} can't be shown on a terminal; name a file with -o, or pipe it")));
        }
        Ok(())
    }

    /// A folder on the output's own disk, for data that must wait.
    pub fn scratch_folder(&self) -> PathBuf {
        self.draft.as_ref().map_or_else(std::env::temp_dir, |draft| folder_of(&draft.target).into())
    }

    /// Puts the file in place.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let Self { writer, name, draft, .. } = self;
        drop(writer);
        draft.map_or(Ok(()), Draft::publish).with_context(|| format!("can't write {name}"))
    }

    #[cold]
    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("can't write {}: {error}", self.name))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(error))
    }
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn open(path: &Path) -> io::Result<(File, Option<Draft>)> {
    let older = fs::metadata(path).ok();
    if older.as_ref().is_some_and(|older| !older.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    // A link keeps pointing at the file, which is what gets replaced.
    let target = if older.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let mut unfinished = interrupt::unfinished();
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".zeroparser-")
        .suffix(".tmp")
        .make_in(folder_of(&target), create)?
        .into_parts();
    if let Some(older) = older {
        file.set_permissions(older.permissions())?;
    }
    unfinished.push(temporary.to_path_buf());
    Ok((file, Some(Draft { temporary, target })))
}

/// A hidden file beside its target, removed when dropped.
struct Draft {
    temporary: TempPath,
    target: PathBuf,
}

impl Draft {
    fn publish(self) -> io::Result<()> {
        let mut unfinished = interrupt::unfinished();
        unfinished.retain(|path| *path != *self.temporary);
        Ok(self.temporary.persist(self.target)?)
    }
}
