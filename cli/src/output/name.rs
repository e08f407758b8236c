//! What an output's name leads to.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, iter};

use super::folder_of;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) enum Destination {
    /// A file that is open already, a device or a pipe. It can't be replaced, only written.
    Stream(File),
    /// The end of any links. It need not exist.
    Path(PathBuf),
}

pub(super) fn follow(name: &Path) -> io::Result<Destination> {
    let mut path = name.to_owned();
    for _ in 0..MOST_LINKS {
        if let Some(number) = descriptor(&path) {
            return Ok(Destination::Stream(match number {
                1 => duplicate(io::stdout())?,
                2 => duplicate(io::stderr())?,
                _ => File::options().append(true).open(&path)?,
            }));
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder_of(&path).join(next),
            Err(_) if fs::metadata(&path).is_ok_and(|found| !found.is_file() && !found.is_dir()) => {
                return File::options().write(true).open(path).map(Destination::Stream);
            }
            Err(_) => return Ok(Destination::Path(path)),
        }
    }
    Err(io::Error::other("its links go round in a circle"))
}

/// The one name of the file that `name` leads to, which need not exist. Its folder must.
pub fn real_path(name: &Path) -> Option<PathBuf> {
    let next = |path: &PathBuf| Some(folder_of(path).join(fs::read_link(path).ok()?));
    let end = iter::successors(Some(name.to_owned()), next).take(MOST_LINKS).last()?;
    fs::canonicalize(name).ok().or_else(|| Some(fs::canonicalize(folder_of(&end)).ok()?.join(end.file_name()?)))
}

/// The number of a descriptor that is named as in `/dev/fd/3`. Those of other processes count as past ours.
fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = fs::canonicalize(folder_of(path)).ok()?;
    if folder == Path::new("/dev/fd") || folder.starts_with(format!("/proc/{}", std::process::id())) {
        return folder.ends_with("fd").then_some(number);
    }
    (folder.starts_with("/proc") && folder.ends_with("fd")).then_some(u32::MAX)
}

/// A standard stream as a file, without the standard library's search for line ends.
#[cfg(unix)]
pub(super) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(super) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
