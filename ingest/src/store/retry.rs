//! Trying again while a bucket doesn't answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use delta_kernel::KernelError;
use zeroparser_cli::terminal;
use zeroparser_tables::Canceller;

use super::{Store, secrets};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The longest wait once the process has been told to stop.
const WHEN_STOPPING: Duration = Duration::from_secs(10);

/// How long one call may go on failing.
#[derive(Clone)]
pub struct Patience {
    limit: Duration,
    stop: Canceller,
    /// A store that has never answered is more likely misconfigured than down, and is not waited for.
    has_answered: Arc<AtomicBool>,
}

impl Patience {
    /// For a run that somebody waits for.
    pub const BRIEF: Duration = Duration::from_secs(120);

    pub fn new(limit: Duration, stop: &Canceller) -> Self {
        Self { limit, stop: stop.clone(), has_answered: Arc::default() }
    }

    fn limit(&self) -> Duration {
        match () {
            () if !self.has_answered.load(Ordering::Relaxed) => Duration::ZERO,
            () if self.stop.is_cancelled() => self.limit.min(WHEN_STOPPING),
            () => self.limit,
        }
    }
}

impl Store {
    /// Whether the failure is one that passes. A disk's failures don't.
    pub fn may_recover_from(&self, error: &anyhow::Error) -> bool {
        self.folder.is_none() && error.chain().any(may_pass)
    }

    /// Runs `work`, and again for as long as it fails in a way that may pass.
    pub fn retrying<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let (started, mut pause, mut has_warned) = (Instant::now(), FIRST_PAUSE, false);
        loop {
            let error = match work() {
                Ok(done) => {
                    self.patience.has_answered.store(true, Ordering::Relaxed);
                    return Ok(done);
                }
                Err(error) => error,
            };
            if !self.may_recover_from(&error) || started.elapsed() >= self.patience.limit() {
                return Err(error);
            }
            if !has_warned && started.elapsed() > LONGEST_PAUSE {
                has_warned = true;
                terminal::say(&secrets::hide(&format!("warning: waiting for {self}, which fails: {error}")));
            }
            thread::sleep(pause.mul_f64(0.5 + fastrand::f64()));
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Timeouts, lost connections and a server's errors are all `Generic`. Refusals have variants of their own.
fn may_pass(cause: &(dyn std::error::Error + 'static)) -> bool {
    let is_generic = |error: &object_store::Error| matches!(error, object_store::Error::Generic { .. });
    match cause.downcast_ref::<KernelError>().or_else(|| cause.downcast_ref::<Box<KernelError>>().map(Box::as_ref)) {
        Some(KernelError::ObjectStore(error)) => is_generic(error),
        _ => cause.downcast_ref().is_some_and(is_generic),
    }
}
