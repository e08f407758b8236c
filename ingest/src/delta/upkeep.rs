//! What a table needs every so many commits: joined files, a checkpoint, and a shorter log.
//!
//! The writer whose commit has a round number does it, beside its other work. So writers need no agreement, and one of
//! them does it at a time. None of it is needed for a right result, so a failure is only a warning.

use std::thread::JoinHandle;
use std::time::SystemTime;

use anyhow::Result;
use zeroparser_cli::report::Report;
use zeroparser_tables::Canceller;
use zeroparser_tables::internal::threads;

use super::{Effort, Table, checkpoint, optimize};
use crate::store::secrets;

/// How many chances to write a checkpoint that is overdue come in one interval.
const CHANCES: u64 = 10;

pub struct Upkeep {
    running: Option<JoinHandle<SystemTime>>,
    /// Before this time, nothing in the log can expire.
    next_expiry: SystemTime,
    report: Report,
    stop: Canceller,
}

impl Upkeep {
    pub fn new(report: &Report, stop: &Canceller) -> Self {
        Self { running: None, next_expiry: SystemTime::UNIX_EPOCH, report: report.clone(), stop: stop.clone() }
    }

    /// Starts the work if the commit just made calls for it. The writer who should have done it may have died.
    pub fn after_commit(&mut self, table: &mut Table) {
        let interval = table.metadata().checkpoint_interval();
        let is_chance = (table.version() % interval).is_multiple_of(interval.div_ceil(CHANCES));
        if is_chance && self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            self.start_if_due(table);
        }
    }

    /// Ends a run, leaving no checkpoint overdue.
    pub fn finish(&mut self, table: &mut Table) {
        self.start_if_due(table);
        self.wait();
    }

    fn wait(&mut self) {
        if let Some(Ok(next_expiry)) = self.running.take().map(JoinHandle::join) {
            self.next_expiry = next_expiry;
        }
    }

    fn start_if_due(&mut self, table: &mut Table) {
        self.wait();
        let interval = table.metadata().checkpoint_interval();
        let is_due = |table: &Table| table.version() / interval > table.checkpoint / interval;
        if is_due(table) {
            table.checkpoint = or_warn(&self.report, checkpoint::last(table.store())).unwrap_or(table.checkpoint);
        }
        if !is_due(table) {
            return;
        }
        let (table, next_expiry, report, stop) =
            (table.clone(), self.next_expiry, self.report.clone(), self.stop.clone());
        let work = move || {
            // The checkpoint is first, since it tells other writers that the work is taken.
            or_warn(&report, checkpoint::write(table.store()));
            if table.metadata().properties().auto_compact != Some(false) {
                or_warn(&report, optimize(table.store(), Effort::Routine, &stop, &report));
            }
            let expired = (next_expiry <= SystemTime::now()).then(|| checkpoint::remove_expired(&table));
            expired.and_then(|outcome| or_warn(&report, outcome)).unwrap_or(next_expiry)
        };
        self.running = or_warn(&self.report, threads::builder().spawn(work).map_err(Into::into));
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        self.wait();
    }
}

fn or_warn<T>(report: &Report, outcome: Result<T>) -> Option<T> {
    outcome.map_err(|error| report.warn(&secrets::hide(&format!("the table's upkeep is put off: {error:#}")))).ok()
}
