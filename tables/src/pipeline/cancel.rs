//! Ending a run from another thread.

use crossbeam_channel::{Receiver, Sender, bounded};

/// Ends the pipelines that were given it. Clones share their state, and it can't be undone.
#[derive(Clone, Debug)]
pub struct Canceller {
    sender: Sender<()>,
    /// Holds a message once cancelled. Nobody takes it, so it wakes all who wait.
    pub(super) signal: Receiver<()>,
}

impl Canceller {
    /// One that is not cancelled yet.
    pub fn new() -> Self {
        let (sender, signal) = bounded(1);
        Self { sender, signal }
    }

    /// Tells the pipelines to take no more from their sources.
    pub fn cancel(&self) {
        let _ = self.sender.try_send(());
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        !self.signal.is_empty()
    }
}

impl Default for Canceller {
    fn default() -> Self {
        Self::new()
    }
}
