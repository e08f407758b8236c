//! What a signal does: it removes unfinished files and ends the process, or tells the run to finish.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, process};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::terminal::{counted, say};
use crate::{exit, report};

/// How long after the signal a pipe is still read, for what its producer writes as it stops.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OnInterrupt {
    /// Throw it away, and keep an older one
    Discard,
    /// Finish it with the records that have arrived; a second signal discards it
    Finish,
}

/// Set by a command that has the choice.
static ACTION: OnceLock<OnInterrupt> = OnceLock::new();
static FINISHING_SINCE: OnceLock<Instant> = OnceLock::new();
static ROWS: AtomicU64 = AtomicU64::new(0);

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The files and folders to remove on a signal.
///
/// Hold the guard while creating or renaming one: the handler then sees it before or after, never between.
pub fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says what the first signal is to do from now on.
pub fn expect(action: OnInterrupt) {
    ACTION.get_or_init(|| action);
}

/// Says how many rows would be lost with the unfinished files.
pub fn note_rows(rows: u64) {
    ROWS.store(rows, Ordering::Relaxed);
}

/// Whether a signal has told the run to finish.
pub fn is_finishing() -> bool {
    FINISHING_SINCE.get().is_some()
}

/// Whether a pipe must now be taken to have ended.
pub fn cuts_input() -> bool {
    FINISHING_SINCE.get().is_some_and(|since| since.elapsed() >= GRACE)
}

/// Call this before any thread starts, since threads inherit the blocked signals.
pub fn install() -> Result<()> {
    #[cfg(unix)]
    block_signals().context("can't block signals")?;
    let handler = || {
        if ACTION.get() == Some(&OnInterrupt::Finish) && FINISHING_SINCE.set(Instant::now()).is_ok() {
            return;
        }
        let paths = unfinished();
        for path in paths.iter() {
            let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
        report::clear_progress();
        if !paths.is_empty() {
            say(&discarded());
        }
        process::exit(exit::INTERRUPTED.into());
    };
    ctrlc::set_handler(handler).context("can't handle signals")
}

fn discarded() -> String {
    let rows = counted(ROWS.load(Ordering::Relaxed), "row");
    match ACTION.get() {
        Some(OnInterrupt::Discard) => {
            format!("interrupted: the unfinished output is discarded, with {rows}; --on-interrupt finish keeps them")
        }
        Some(OnInterrupt::Finish) => format!("interrupted: the unfinished output is discarded, with {rows}"),
        None => "interrupted: the unfinished output is discarded".into(),
    }
}

/// Blocks the signals that must not end the process, for this thread and those that it starts.
#[cfg(unix)]
pub fn block_signals() -> nix::Result<()> {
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
