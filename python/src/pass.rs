//! One reading of a reader's captures, from the first record to the last.

use std::io::Read;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use zeroparser::{CaptureOptions, CaptureSummary, Error, ErrorKind, Reject};
use zeroparser_arrow::{Counts, DecoderBuilder};

use crate::errors::{Fault, schema_error};
use crate::lock;
use crate::report::Report;
use crate::source::Source;
use crate::wording::reworded;

/// A stray file up to this size is its reject's payload.
const KEPT_STRAY_BYTES: u64 = 1 << 20;

type Batches = zeroparser_arrow::Reader<Box<dyn Read + Send>>;

pub(crate) struct Capture {
    pub(crate) source: Source,
    pub(crate) name: String,
}

/// All that is needed to read the captures from their start.
pub(crate) struct Job {
    /// At least one.
    pub(crate) captures: Vec<Capture>,
    pub(crate) options: CaptureOptions,
    pub(crate) builder: DecoderBuilder,
    pub(crate) schema: SchemaRef,
    pub(crate) skip: bool,
}

/// Why a pass stops. Only a file object's own failure needs the interpreter, which a stream's consumer may not hold.
pub(crate) enum Failure {
    Open(std::io::Error),
    Schema(zeroparser::SchemaError),
    Fault(Fault),
    Raised(PyErr),
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Open(error) => error.into(),
            Failure::Schema(error) => schema_error(error),
            Failure::Fault(fault) => fault.into(),
            Failure::Raised(error) => error,
        }
    }
}

impl From<Failure> for ArrowError {
    fn from(failure: Failure) -> Self {
        let message = match failure {
            Failure::Open(error) => error.to_string(),
            Failure::Schema(error) => reworded(&error.to_string()),
            Failure::Fault(fault) => fault.message(),
            Failure::Raised(error) => error.to_string(),
        };
        // The C interface ends a message at a NUL, and arrow aborts on one.
        Self::ParseError(message.replace('\0', "\\0"))
    }
}

impl Job {
    /// The error of the capture at `position`, if that can be skipped as a stray after so many others.
    /// If all of them are strays, the fault is in the call.
    fn stray_error<'a>(&self, position: usize, strays: usize, failure: &'a Failure) -> Option<&'a Error> {
        let Failure::Fault(fault) = failure else { return None };
        fault
            .of_stray()
            .filter(|_| self.skip && strays + 1 < self.captures.len() && !self.captures[position].source.is_read_once())
    }
}

impl Capture {
    fn open(&self, job: &Job) -> Result<Batches, Failure> {
        let input = self.source.open().map_err(Failure::Open)?;
        let capture = job.options.clone().with_file_name(&self.name).open(input);
        let capture = capture.map_err(|error| self.failure(self.input_fault(error)))?;
        Ok(job.builder.build().map_err(Failure::Schema)?.read(capture))
    }

    fn input_fault(&self, error: Error) -> Fault {
        Fault::Input { file: self.name.clone(), error }
    }

    fn fault(&self, error: ArrowError) -> Fault {
        let cause = std::error::Error::source(&error);
        if let Some(reject) = cause.and_then(|cause| cause.downcast_ref::<Reject>()) {
            return Fault::Record(reject.clone());
        }
        let cause = cause.and_then(|cause| cause.downcast_ref().cloned());
        self.input_fault(cause.unwrap_or_else(|| Error::new(ErrorKind::Io, error.to_string())))
    }

    /// The reject for the whole of a file that is no capture.
    fn stray(&self, error: &Error) -> Fault {
        let mut payload = Vec::new();
        let read = self.source.open().and_then(|input| input.take(KEPT_STRAY_BYTES + 1).read_to_end(&mut payload));
        let payload = if read.is_ok_and(|size| size as u64 <= KEPT_STRAY_BYTES) { payload } else { Vec::new() };
        Fault::Record(Reject::of_input(&self.name, payload, error.clone()))
    }

    fn failure(&self, fault: Fault) -> Failure {
        self.source.take_raised().map_or(Failure::Fault(fault), Failure::Raised)
    }
}

/// What the passes of one reader share.
pub(crate) struct Shared {
    pub(crate) job: Job,
    /// The first capture, opened at once so that a wrong path or framing fails early. The first pass takes it.
    unread: Mutex<Option<Result<Batches, Failure>>>,
    /// The report of the pass that started last.
    pub(crate) latest: Mutex<Arc<Mutex<Report>>>,
}

impl Shared {
    pub(crate) fn open(job: Job) -> Result<Arc<Self>, Failure> {
        let first = job.captures[0].open(&job);
        let may_skip = first.as_ref().is_err_and(|failure| job.stray_error(0, 0, failure).is_some());
        let unread = Mutex::new(Some(if may_skip { first } else { Ok(first?) }));
        Ok(Arc::new(Self { job, unread, latest: Mutex::new(Arc::new(Mutex::new(empty_report()))) }))
    }

    /// The first capture, for a pass that starts now.
    fn start(&self) -> Result<Batches, Failure> {
        let unread = lock(&self.unread).take();
        if let Some(batches) = unread {
            return batches;
        }
        match self.job.captures.iter().find(|capture| capture.source.is_read_once()) {
            Some(capture) => {
                let cause = "it can't go back to its start, so it can be read only once; use read_all()";
                Err(Failure::Fault(capture.input_fault(Error::new(ErrorKind::Io, cause))))
            }
            None => self.job.captures[0].open(&self.job),
        }
    }
}

fn empty_report() -> Report {
    Report::of_capture(Counts::default(), &CaptureSummary::default())
}

/// It starts at its first batch, since DuckDB also asks for streams that it never reads.
pub(crate) struct Pass {
    shared: Arc<Shared>,
    /// The place of the capture that is being read, or past the last once the pass has ended.
    position: usize,
    current: Option<Current>,
    strays: usize,
    pub(crate) report: Arc<Mutex<Report>>,
}

struct Current {
    batches: Batches,
    /// What of this capture is in the pass's report already.
    reported: Report,
    has_rows: bool,
    has_rejects: bool,
}

impl Pass {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: shared.clone(),
            position: 0,
            current: None,
            strays: 0,
            report: Arc::new(Mutex::new(empty_report())),
        }
    }

    /// Makes a reject of the current capture, if it failed before its first record and others may not.
    fn skip_stray(&mut self, failure: &Failure) -> bool {
        let job = &self.shared.job;
        let has_records = self.current.as_ref().is_some_and(|current| current.has_rows || current.has_rejects);
        let Some(error) = job.stray_error(self.position, self.strays, failure).filter(|_| !has_records) else {
            return false;
        };
        let reject = job.captures[self.position].stray(error);
        lock(&self.report).rejects.push(reject);
        self.strays += 1;
        true
    }

    /// The next batch of the capture at `position`.
    fn advance(&mut self) -> Result<Option<RecordBatch>, Failure> {
        let job = &self.shared.job;
        let capture = &job.captures[self.position];
        let current = match &mut self.current {
            Some(current) => current,
            unopened => {
                if self.position == 0 {
                    *lock(&self.shared.latest) = self.report.clone();
                }
                let batches = if self.position == 0 { self.shared.start() } else { capture.open(job) }?;
                unopened.insert(Current { batches, reported: empty_report(), has_rows: false, has_rejects: false })
            }
        };
        let mut rejects = Vec::new();
        let batch = loop {
            match current.batches.next().transpose().map_err(|error| capture.fault(error)) {
                Err(fault @ Fault::Record(_)) if job.skip => rejects.push(fault),
                other => break other,
            }
        };
        current.has_rows |= matches!(batch, Ok(Some(_)));
        current.has_rejects |= !rejects.is_empty();
        let now = Report::of_capture(current.batches.counts(), &current.batches.summary());
        let mut news = Report { rejects, ..now.since(&current.reported) };
        current.reported = now;
        if matches!(batch, Ok(None)) {
            news.warnings.extend(current.advice());
        }
        if job.captures.len() > 1 {
            news.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", capture.name));
        }
        lock(&self.report).add(news);
        batch.map_err(|fault| capture.failure(fault.with_hint(current.batches.advice().suggestion())))
    }
}

impl Current {
    /// The warnings about a wrong framing or message, once the capture has been read.
    fn advice(&self) -> impl Iterator<Item = String> {
        let (advice, counts) = (self.batches.advice(), self.batches.counts());
        let wrong_message = advice.wrong_message(counts.unknown_bytes(), counts.known_bytes());
        let suggestion = self.has_rejects.then(|| advice.suggestion()).flatten();
        suggestion.into_iter().chain(wrong_message).map(|warning| reworded(&warning))
    }
}

impl Iterator for Pass {
    type Item = Result<RecordBatch, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let end = self.shared.job.captures.len();
        while self.position < end {
            match self.advance() {
                Ok(Some(batch)) => return Some(Ok(batch)),
                Ok(None) => (self.position, self.current) = (self.position + 1, None),
                Err(failure) => {
                    let is_skipped = self.skip_stray(&failure);
                    (self.position, self.current) = (if is_skipped { self.position + 1 } else { end }, None);
                    if !is_skipped {
                        return Some(Err(failure));
                    }
                }
            }
        }
        None
    }
}
