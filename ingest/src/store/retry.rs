//! Trying again while a bucket doesn't answer.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, iter, thread};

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

/// A store's failure that is not tried again, in words that say each cause once.
#[derive(Debug)]
struct GivenUp(String);

impl GivenUp {
    fn of(error: &object_store::Error) -> Self {
        let causes = iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        let (text, root) = (error.to_string(), causes.last().map(|root| root.to_string()).unwrap_or_default());
        Self(if text.contains(&root) { text } else { format!("{text}: {root}") })
    }
}

impl fmt::Display for GivenUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for GivenUp {}

impl Store {
    /// Timeouts, lost connections and a server's errors are all `Generic`. Refusals have variants of their own, and a
    /// disk's failures don't pass.
    fn may_pass(&self, error: &anyhow::Error) -> bool {
        self.folder.is_none() && matches!(store_error(error), Some(object_store::Error::Generic { .. }))
    }

    /// Whether [`retrying`](Self::retrying) has dealt with the failure, or will.
    pub fn is_outage(&self, error: &anyhow::Error) -> bool {
        error.is::<GivenUp>() || self.may_pass(error)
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
            if !self.may_pass(&error) || started.elapsed() >= self.patience.limit() {
                return Err(store_error(&error).map(GivenUp::of).map_or(error, Into::into));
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

/// The store's own error, wherever the kernel has put it.
fn store_error(error: &anyhow::Error) -> Option<&object_store::Error> {
    error.chain().find_map(|cause| {
        match cause.downcast_ref::<KernelError>().or_else(|| cause.downcast_ref::<Box<KernelError>>().map(Box::as_ref))
        {
            Some(KernelError::ObjectStore(error)) => Some(error),
            _ => cause.downcast_ref(),
        }
    })
}
