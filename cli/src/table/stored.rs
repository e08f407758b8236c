//! What every reader of a stored table needs.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, anyhow};

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl Container {
    /// What an input that begins with `head` is, unless it is text.
    pub fn of(head: &[u8]) -> Option<Self> {
        [(&b"PAR1"[..], Self::Parquet), (b"ARROW1", Self::ArrowFile), (b"\xff\xff\xff\xff", Self::ArrowStream)]
            .into_iter()
            .find_map(|(magic, container)| head.starts_with(magic).then_some(container))
    }
}

/// Arrow's and Parquet's readers panic on some damaged files, where they should fail.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(anyhow!("the file is damaged")))
}
