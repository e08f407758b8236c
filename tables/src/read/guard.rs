//! Arrow's and Parquet's readers panic on some damaged files, where they should fail.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Error, ErrorKind, Result};

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Runs `read`, and turns its panic into an error.
pub(crate) fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(damaged("the file is damaged")))
}

/// Whether a panic on this thread will become an error, so that a program's panic hook need not report it.
pub fn is_guarded() -> bool {
    IS_GUARDED.get()
}

#[cold]
pub(crate) fn damaged(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, why)
}
