//! A table as numbered files in a folder, which replaces the older table in one step.
//!
//! The new table is written to a hidden folder beside the real one. Whatever else the real one holds is
//! linked into it, and the two trade places.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::draft::{self, Draft};
use super::name::{self, Destination};
use super::{Output, disk, folder_of, named};
use crate::exit::wrong_call;
use crate::report::Report;

/// A folder with more other files than this is not ours to rebuild.
const MOST_OTHERS: usize = 10_000;

/// Which files of a folder are the table's.
#[derive(Clone)]
pub struct Layout {
    pub extension: &'static str,
    /// Whether the table has `key=value` folders.
    pub is_partitioned: bool,
    pub report: Report,
}

/// The hidden folder that a table's files are written to.
pub struct OutputFolder {
    draft: Draft,
    name: PathBuf,
    layout: Layout,
    has_empty_value: bool,
    /// The partition of the last file, and its number.
    last: Option<(String, usize)>,
}

impl OutputFolder {
    pub fn create(path: &Path, layout: Layout) -> Result<Self> {
        let name = path.display().to_string();
        let failure = || format!("can't write {name}");
        let is_file = || wrong_call(format!("the output must be a folder, and {name} is a file"));
        if path.exists() && !path.is_dir() {
            return Err(is_file());
        }
        let Destination::Path(target) = name::follow(path).with_context(failure)? else { return Err(is_file()) };
        let target = fs::canonicalize(&target).unwrap_or(target);
        let start = |parent| Draft::folder(parent, &target, &name, layout.clone());
        let draft = match target.is_dir() {
            false => start(folder_of(&target)),
            true if disk::is_movable(&target) => start(folder_of(&target)).or_else(|_| start(&target)),
            true => start(&target),
        };
        Ok(Self {
            draft: draft.with_context(failure)?,
            name: path.to_owned(),
            layout,
            has_empty_value: false,
            last: None,
        })
    }

    /// Starts the next file of a partition, whose folder is empty for a table that has none.
    pub fn next_file(&mut self, partition: &str) -> io::Result<Output> {
        let folder = self.draft.hidden.join(partition);
        let name = |number| format!("part-{number:05}.{}", self.layout.extension);
        let first = self.last.take().filter(|(last, _)| last == partition).map_or(0, |(_, number)| number + 1);
        let number = (first..).find(|&number| !folder.join(name(number)).exists()).expect("some number is free");
        self.last = Some((partition.to_owned(), number));
        if !self.has_empty_value && partition.split('/').any(|folder| folder.ends_with('=')) {
            self.has_empty_value = true;
            self.layout
                .report
                .warn(&format!("the partition {partition} has an empty value, which Spark refuses to read"));
        }
        let create = || {
            fs::create_dir_all(&folder)?;
            // Where letter case doesn't count, rows would be filed under another value.
            if !fs::canonicalize(&folder)?.ends_with(partition) {
                return Err(io::Error::other("this disk takes its folder for that of another partition"));
            }
            File::create_new(folder.join(name(number)))
        };
        let shown = self.name.join(partition).join(name(number)).display().to_string();
        Ok(Output::new(create().map_err(|error| named(&shown, error))?, shown, None))
    }

    /// A folder on the output's own disk, for data that must wait.
    pub fn scratch_folder(&self) -> PathBuf {
        self.draft.hidden.clone()
    }

    /// Syncs the files, which must be closed.
    pub fn finish(self) -> Result<Draft> {
        disk::sync_tree(&self.draft.hidden).with_context(|| format!("can't write {}", self.name.display()))?;
        Ok(self.draft)
    }
}

impl Layout {
    /// Whether `path`, which need not exist, is a part of the table in `folder`.
    pub fn would_replace(&self, folder: &Path, path: &Path) -> bool {
        let (Ok(folder), Some(path)) = (fs::canonicalize(folder), name::real_path(path)) else {
            return false;
        };
        let Ok(path) = path.strip_prefix(folder) else { return false };
        let mut names = path.iter();
        names.next_back().is_some_and(|name| self.is_part(name)) && names.all(|name| self.is_partition(name))
    }

    /// The table's files in `folder`.
    fn parts(&self, folder: &Path) -> Vec<PathBuf> {
        let walk = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| self.is_ours(entry));
        walk.flatten().filter(|entry| !entry.file_type().is_dir()).map(DirEntry::into_path).collect()
    }

    /// Whether an entry of one of the table's folders is a part or a partition.
    fn is_ours(&self, entry: &DirEntry) -> bool {
        if entry.file_type().is_dir() { self.is_partition(entry.file_name()) } else { self.is_part(entry.file_name()) }
    }

    fn is_partition(&self, name: &OsStr) -> bool {
        self.is_partitioned && name.as_encoded_bytes().contains(&b'=')
    }

    fn is_part(&self, name: &OsStr) -> bool {
        let name = name.to_str().unwrap_or_default();
        let number = name.strip_prefix("part-").and_then(|rest| rest.strip_suffix(self.extension)?.strip_suffix('.'));
        number.is_some_and(|number| number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit()))
    }

    /// Makes the table in `new` the one in `target`. Afterwards `new` holds nothing that is needed.
    pub(super) fn replace(&self, new: &Path, target: &Path) -> io::Result<()> {
        if !target.is_dir() {
            match fs::rename(new, target) {
                // Another run has just made it.
                Err(_) if target.is_dir() => {}
                outcome => return outcome,
            }
        }
        let others = self.others(target);
        let is_linked_partition = |path: &Path| {
            self.is_partition(path.file_name().unwrap_or_default())
                && target.join(path).is_dir()
                && !new.join(path).exists()
        };
        let is_table = |path: &&PathBuf| {
            path.extension().is_some_and(|extension| extension == self.extension) || is_linked_partition(path)
        };
        if let Some(other) = others.iter().flatten().find(is_table) {
            let other = target.join(other);
            self.report.warn(&format!("{} is not replaced; a reader of the folder will see it too", other.display()));
        }
        let exchanged = others.and_then(|others| {
            if new.starts_with(target) {
                return Err(io::Error::other("it can't be moved"));
            }
            link(&others, target, new)?;
            disk::exchange(new, target)
        });
        match exchanged {
            // The second look finds what was put in the older folder a moment ago.
            Ok(()) => link(&self.others(new)?, new, target),
            Err(why) => self.replace_file_by_file(new, target, &why),
        }
    }

    /// All in `folder` that is not the table, parents first, relative to it.
    fn others(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let is_draft = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(draft::PREFIX.as_bytes());
        let mut others = Vec::new();
        let mut other_depth = usize::MAX;
        for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| !is_draft(entry)) {
            let entry = match entry {
                // Another run has just replaced a partition.
                Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => continue,
                entry => entry?,
            };
            if entry.depth() <= other_depth {
                other_depth = if self.is_ours(&entry) { usize::MAX } else { entry.depth() };
            }
            if entry.depth() >= other_depth {
                others.push(entry.path().strip_prefix(folder).map_err(io::Error::other)?.to_owned());
            }
            if others.len() > MOST_OTHERS {
                return Err(io::Error::other("it holds too many other files"));
            }
        }
        Ok(others)
    }

    fn replace_file_by_file(&self, new: &Path, target: &Path, why: &io::Error) -> io::Result<()> {
        let lock = File::open(target).ok();
        if lock.as_ref().is_some_and(|lock| matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock))) {
            return Err(io::Error::other("another run is replacing the table in it"));
        }
        let older = self.parts(target);
        if !older.is_empty() {
            self.report.warn(&format!("{} is replaced file by file, not in one step: {why}", target.display()));
        }
        for part in &older {
            fs::remove_file(part)?;
            let mut partitions = part.ancestors().skip(1).take_while(|folder| *folder != target);
            let _ = partitions.try_for_each(fs::remove_dir);
        }
        for part in self.parts(new) {
            let place = target.join(part.strip_prefix(new).map_err(io::Error::other)?);
            fs::create_dir_all(folder_of(&place))?;
            fs::rename(&part, &place)?;
            place.ancestors().skip(1).take_while(|folder| *folder != target).try_for_each(disk::sync_folder)?;
        }
        disk::sync_folder(target)
    }
}

/// Makes each of `paths` under `from` appear under `to` as well, unless it is there.
fn link(paths: &[PathBuf], from: &Path, to: &Path) -> io::Result<()> {
    let mut changed = BTreeSet::new();
    for path in paths {
        let (source, place) = (from.join(path), to.join(path));
        if place.symlink_metadata().is_ok() {
            continue;
        }
        fs::create_dir_all(folder_of(&place))?;
        match source.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::create_dir(&place).and_then(|()| disk::copy_access(&source, &place))?,
            Ok(_) => fs::hard_link(&source, &place)?,
            Err(_) => continue,
        }
        changed.extend(path.ancestors().skip(1));
    }
    changed.into_iter().try_for_each(|folder| disk::sync_folder(&to.join(folder)))
}
