//! What happens to bad records: they stop the run, or are skipped and perhaps kept in a file.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use zeroparser::{ErrorKind, Reject};

use crate::advice::Advisor;
use crate::exit::{self, wrong_call};
use crate::interrupt;
use crate::output::{Draft, Output, publish};
use crate::report::Report;
use crate::terminal;

/// How many skipped records are described on standard error.
const SHOWN: u64 = 3;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OnError {
    Stop,
    Skip,
}

#[derive(Args)]
#[command(next_help_heading = "Bad records")]
pub struct RejectFlags {
    /// Whether a bad record ends the run [default: stop]
    #[arg(long, value_name = "ACTION", ignore_case = true)]
    on_error: Option<OnError>,

    /// Skip bad records and write each to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,
}

impl RejectFlags {
    /// Whether the run goes on past bad records.
    pub fn skips(&self) -> bool {
        self.rejects.is_some() || self.on_error == Some(OnError::Skip)
    }

    /// Starts the reject file, if one was asked for. Inputs that are captures have an `advisor`.
    pub fn open(&self, advisor: Option<Advisor>, report: &Report) -> Result<Rejects> {
        if self.rejects.is_some() && self.on_error == Some(OnError::Stop) {
            return Err(wrong_call("--rejects skips bad records, so it can't go with --on-error stop"));
        }
        let file = self.rejects.as_deref().map(Output::create).transpose()?;
        if file.is_some() {
            exit::note_second_output();
        }
        Ok(Rejects { file, skips: self.skips(), count: 0, advisor, report: report.clone() })
    }
}

/// The bad records of one run.
pub struct Rejects {
    file: Option<Output>,
    skips: bool,
    count: u64,
    /// Asked about the first bad record only.
    advisor: Option<Advisor>,
    report: Report,
}

impl Rejects {
    /// Takes one bad record. The error is the end of the run.
    pub fn add(&mut self, reject: Reject) -> Result<()> {
        let reject = reject.reworded(terminal::flag);
        // The signal to finish may cut the last record off, and that must not stop the run.
        if interrupt::is_finishing() && matches!(reject.error().kind(), ErrorKind::Framing | ErrorKind::Compression) {
            (self.skips, self.advisor) = (true, None);
        }
        let suggestion = self.advisor.take().and_then(|advisor| advisor.suggestion(reject.file_name()));
        if let Some(suggestion) = suggestion.as_ref().filter(|_| self.skips) {
            self.report.warn(&format!("{}: {suggestion}", reject.file_name()));
        }
        self.take(&reject, || reject.to_json(), suggestion)
    }

    /// Takes a bad row or line of an input that is no capture, with its line for the reject file.
    pub fn add_described(&mut self, reject: &dyn Display, json: impl FnOnce() -> String) -> Result<()> {
        self.take(reject, json, None)
    }

    fn take(&mut self, reject: &dyn Display, json: impl FnOnce() -> String, suggestion: Option<String>) -> Result<()> {
        if !self.skips {
            let hint = suggestion.as_deref().unwrap_or("--on-error skip or --rejects FILE goes on past bad records");
            return Err(exit::with_hint(reject, hint));
        }
        self.count += 1;
        if let Some(file) = &mut self.file {
            writeln!(file, "{}", terminal::safe(&json()))?;
        } else if self.count <= SHOWN {
            self.report.warn(&format!("skipped {reject}"));
        } else if self.count == SHOWN + 1 {
            self.report.warn("skipping more bad records; --rejects FILE keeps them all");
        }
        Ok(())
    }

    /// Lets the reader of a pipe see the bad records so far.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.file.as_mut().map_or(Ok(()), Output::flush)?)
    }

    /// Puts the reject file, even an empty one, in place with the run's `output`, and gives the number of bad records.
    pub fn finish(self, output: Option<Draft>) -> Result<u64> {
        let rejects = self.file.map(Output::finish).transpose()?.flatten();
        publish(rejects.into_iter().chain(output))?;
        Ok(self.count)
    }
}
