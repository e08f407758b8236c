//! Outputs that are written under a hidden name, and then take their place together.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folder::Layout;
use super::{disk, folder_of};
use crate::interrupt;

/// What the name of every draft begins with.
pub(super) const PREFIX: &str = ".zeroparser-";

/// A hidden file or folder, which a signal removes. When it is dropped, whatever has its name is removed: the
/// unfinished output or, after [`publish`], the older one.
pub struct Draft {
    pub(super) hidden: PathBuf,
    pub(super) target: PathBuf,
    /// The target as the user named it.
    name: String,
    /// Which files of a folder are the table's.
    layout: Option<Layout>,
}

impl Draft {
    /// Starts a file that will replace `target`.
    pub(super) fn file(target: PathBuf, name: &str) -> io::Result<(File, Self)> {
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        let (file, draft) = Self::new(folder_of(&target), &target, name, None, create)?;
        disk::copy_access(&target, &draft.hidden)?;
        Ok((file, draft))
    }

    /// Starts a folder, under `parent`, whose files will replace the table in `target`.
    pub(super) fn folder(parent: &Path, target: &Path, name: &str, layout: Layout) -> io::Result<Self> {
        let ((), draft) = Self::new(parent, target, name, Some(layout), |path| fs::create_dir(path))?;
        disk::copy_access(target, &draft.hidden)?;
        Ok(draft)
    }

    fn new<T>(
        parent: &Path,
        target: &Path,
        name: &str,
        layout: Option<Layout>,
        create: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut unfinished = interrupt::unfinished();
        let made = tempfile::Builder::new().prefix(PREFIX).suffix(".tmp").make_in(parent, create)?;
        let (made, hidden) = made.keep()?;
        unfinished.push(hidden.clone());
        Ok((made, Self { hidden, target: target.to_owned(), name: name.to_owned(), layout }))
    }

    /// Gives the draft its real name.
    fn place(&self) -> io::Result<Placed> {
        if let Some(layout) = &self.layout {
            return layout.replace(&self.hidden, &self.target).map(|()| Placed::ForGood);
        }
        let has_older = self.target.is_file();
        if has_older && disk::exchange(&self.hidden, &self.target).is_ok() {
            return Ok(Placed::Exchanged);
        }
        fs::rename(&self.hidden, &self.target)?;
        Ok(if has_older { Placed::ForGood } else { Placed::New })
    }

    fn take_back(&self, placed: Placed) -> io::Result<()> {
        match placed {
            Placed::Exchanged => disk::exchange(&self.hidden, &self.target),
            Placed::New => fs::remove_file(&self.target),
            Placed::ForGood => Ok(()),
        }
    }

    fn failure(&self) -> String {
        format!("can't write {}", self.name)
    }
}

enum Placed {
    /// The older file now has the hidden name.
    Exchanged,
    New,
    ForGood,
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = if self.layout.is_some() { fs::remove_dir_all(&self.hidden) } else { fs::remove_file(&self.hidden) };
        interrupt::unfinished().retain(|path| *path != self.hidden);
    }
}

/// Puts drafts, which are on disk already, in their places in this order. If one fails, those before it are taken back.
///
/// A signal waits until all are in place. Only a kill or a power cut can come between two of them.
pub fn publish(drafts: impl IntoIterator<Item = Draft>) -> Result<()> {
    let drafts: Vec<_> = drafts.into_iter().collect();
    let mut unfinished = interrupt::unfinished();
    let mut done: Vec<(&Draft, Placed)> = Vec::new();
    for draft in &drafts {
        match draft.place() {
            Ok(placed) => done.push((draft, placed)),
            Err(error) => {
                done.into_iter().for_each(|(draft, placed)| drop(draft.take_back(placed)));
                return Err(error).context(draft.failure());
            }
        }
    }
    unfinished.retain(|path| drafts.iter().all(|draft| draft.hidden != *path));
    drafts.iter().try_for_each(|draft| disk::sync_folder(folder_of(&draft.target)).with_context(|| draft.failure()))
}
