//! Removes unfinished files when a signal ends the process.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use anyhow::{Context, Result};

use crate::{exit, report};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The files and folders to remove on a signal.
///
/// Hold the guard while creating or renaming one: the handler then sees it before or after, never between.
pub fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Call this before any thread starts, since threads inherit the blocked signals.
pub fn install() -> Result<()> {
    #[cfg(unix)]
    block_signals().context("can't block signals")?;
    let handler = || {
        let paths = unfinished();
        for path in paths.iter() {
            let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
        report::clear_progress();
        process::exit(exit::INTERRUPTED.into());
    };
    ctrlc::set_handler(handler).context("can't handle signals")
}

#[cfg(unix)]
fn block_signals() -> nix::Result<()> {
    use std::io::{self, IsTerminal};

    use nix::sys::signal::{SigSet, Signal};

    // Passing `ulimit -f` is then a failed write, like a full disk.
    let mut blocked = SigSet::from(Signal::SIGXFSZ);
    // The handler would undo `nohup`, which is known by its taking standard error off the terminal.
    if !io::stderr().is_terminal() {
        blocked.add(Signal::SIGHUP);
    }
    blocked.thread_block()
}
