//! A capture as a stream of record batches.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, StructArray};
use arrow_schema::{ArrowError, SchemaRef};
use bytes::Bytes;
use pyo3::prelude::*;
use zeroparser::{CaptureOptions, Error, ErrorKind, Reject};
use zeroparser_arrow::{Counts, DecoderBuilder};

use crate::capsules::{Capsule, export_schema, export_stream};
use crate::errors::{Fault, exceptions, io_error, schema_error};
use crate::results::{Decoded, Report};

type Batches = zeroparser_arrow::Reader<Box<dyn Read + Send>>;

pub(crate) enum Source {
    Path(PathBuf),
    Bytes(Bytes),
}

/// All that is needed to read a capture from its start.
pub(crate) struct Capture {
    pub(crate) source: Source,
    pub(crate) name: String,
    pub(crate) options: CaptureOptions,
    pub(crate) builder: DecoderBuilder,
    pub(crate) schema: SchemaRef,
    pub(crate) skip: bool,
}

/// Why a pass stops. It holds no Python object, as a stream's consumer may call without the interpreter.
enum Failure {
    Open(std::io::Error),
    Schema(zeroparser::SchemaError),
    Fault(Fault),
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Open(error) => error.into(),
            Failure::Schema(error) => schema_error(error),
            Failure::Fault(fault) => fault.into(),
        }
    }
}

impl From<Failure> for ArrowError {
    fn from(failure: Failure) -> Self {
        let message = match failure {
            Failure::Open(error) => error.to_string(),
            Failure::Schema(error) => error.to_string(),
            Failure::Fault(fault) => fault.to_string(),
        };
        // The C interface ends a message at a NUL, and arrow aborts on one.
        Self::ParseError(message.replace('\0', "\\0"))
    }
}

impl Capture {
    fn open(&self) -> Result<Batches, Failure> {
        let input: Box<dyn Read + Send> = match &self.source {
            Source::Path(path) if path.is_dir() => {
                return Err(Failure::Open(io_error(path.display(), std::io::ErrorKind::IsADirectory.into())));
            }
            Source::Path(path) => {
                Box::new(File::open(path).map_err(|error| Failure::Open(io_error(path.display(), error)))?)
            }
            Source::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
        };
        let capture = self.options.open(input).map_err(|error| Failure::Fault(self.input_fault(error)))?;
        Ok(self.builder.build().map_err(Failure::Schema)?.read(capture))
    }

    /// A pipe would seem empty the second time.
    fn reopen(&self) -> Result<Batches, Failure> {
        match &self.source {
            Source::Path(path) if path.metadata().is_ok_and(|file| !file.is_file()) => {
                let cause = "it is not a regular file, so it can be read only once; use read_all()";
                Err(Failure::Fault(self.input_fault(Error::new(ErrorKind::Io, cause))))
            }
            _ => self.open(),
        }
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
}

/// What one pass has met so far.
struct Progress {
    report: Report,
    warnings: Vec<String>,
}

impl Progress {
    fn new() -> Arc<Mutex<Self>> {
        let mut report = Report::new(Vec::new(), Counts::default(), Counts::default());
        report.counts.extend([("tombstones", 0), ("filtered", 0)]);
        Arc::new(Mutex::new(Self { report, warnings: Vec::new() }))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Shared {
    capture: Capture,
    /// Opened at once, so that a wrong path or framing fails early. The first pass takes it.
    unread: Mutex<Option<Batches>>,
    latest: Mutex<Arc<Mutex<Progress>>>,
}

/// One reading of the capture. It starts at its first batch, since DuckDB also asks for streams that it never reads.
struct Pass {
    shared: Arc<Shared>,
    batches: Option<Batches>,
    progress: Arc<Mutex<Progress>>,
    has_failed: bool,
}

impl Pass {
    fn advance(&mut self) -> Result<Option<RecordBatch>, Failure> {
        let capture = &self.shared.capture;
        let batches = match &mut self.batches {
            Some(batches) => batches,
            unopened => {
                *lock(&self.shared.latest) = self.progress.clone();
                let unread = lock(&self.shared.unread).take();
                unopened.insert(unread.map_or_else(|| capture.reopen(), Ok)?)
            }
        };
        let mut rejects = Vec::new();
        let batch = loop {
            match batches.next().transpose().map_err(|error| capture.fault(error)) {
                Err(fault @ Fault::Record(_)) if capture.skip => rejects.push(fault),
                other => break other,
            }
        };
        let (summary, mut progress) = (batches.summary(), lock(&self.progress));
        progress.report.rejects.append(&mut rejects);
        progress.report.counts = Report::new(Vec::new(), Counts::default(), batches.counts()).counts;
        progress.report.counts.extend([("tombstones", summary.tombstones()), ("filtered", summary.filtered())]);
        progress.warnings = summary.warnings().to_vec();
        batch.map_err(Failure::Fault)
    }
}

impl Iterator for Pass {
    type Item = Result<RecordBatch, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        self.advance().inspect_err(|_| self.has_failed = true).transpose()
    }
}

/// A capture's rows, as an Arrow stream or an iterable of batches. Each use reads it from its start.
#[pyclass(frozen, module = "zeroparser")]
pub(crate) struct Reader(Arc<Shared>);

impl Reader {
    pub(crate) fn open(capture: Capture) -> PyResult<Self> {
        let unread = Mutex::new(Some(capture.open()?));
        Ok(Self(Arc::new(Shared { capture, unread, latest: Mutex::new(Progress::new()) })))
    }

    fn pass(&self) -> Pass {
        Pass { shared: self.0.clone(), batches: None, progress: Progress::new(), has_failed: false }
    }

    fn latest<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        read(&lock(&lock(&self.0.latest)))
    }
}

#[pymethods]
impl Reader {
    /// The bad records that the latest reading has skipped, in order.
    #[getter]
    fn rejects<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        exceptions(py, &self.latest(|progress| progress.report.rejects.clone()))
    }

    /// What the latest reading has left out: as for `Decoded`, and also tombstones and filtered records.
    #[getter]
    fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.latest(|progress| progress.report.counts.clone())
    }

    /// What looked wrong in the latest reading, such as headers that name different messages.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.latest(|progress| progress.warnings.clone())
    }

    /// Reads the whole capture into memory.
    fn read_all(&self, py: Python<'_>) -> PyResult<Decoded> {
        let (mut pass, mut chunks) = (self.pass(), Vec::new());
        while let Some(batch) = py.detach(|| pass.next()) {
            chunks.push(column(batch?));
            py.check_signals()?;
        }
        if chunks.is_empty() {
            chunks.push(column(RecordBatch::new_empty(self.0.capture.schema.clone())));
        }
        let report = lock(&pass.progress).report.clone();
        Ok(Decoded { chunks, is_nullable: false, report })
    }

    fn __iter__(&self) -> ReaderIterator {
        ReaderIterator(Mutex::new(self.pass()))
    }

    fn __repr__(&self) -> String {
        format!("<zeroparser.Reader of {:?}>", self.0.capture.name)
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        export_schema(py, &self.0.capture.schema)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(&self, py: Python<'py>, requested_schema: Option<Py<PyAny>>) -> PyResult<Capsule<'py>> {
        drop(requested_schema);
        let batches = self.pass().map(|batch| batch.map_err(ArrowError::from));
        export_stream(py, RecordBatchIterator::new(batches, self.0.capture.schema.clone()))
    }
}

fn column(batch: RecordBatch) -> ArrayRef {
    Arc::new(StructArray::from(batch))
}

/// Yields each batch with the rejects and counts that came since the one before.
#[pyclass(frozen, module = "zeroparser._native")]
struct ReaderIterator(Mutex<Pass>);

#[pymethods]
impl ReaderIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Decoded>> {
        py.detach(|| {
            let mut pass = lock(&self.0);
            let (seen, before) = {
                let report = &lock(&pass.progress).report;
                (report.rejects.len(), report.counts.clone())
            };
            let Some(batch) = pass.next().transpose()? else { return Ok(None) };
            let now = &lock(&pass.progress).report;
            let counts =
                now.counts.iter().map(|(&name, count)| (name, count - before.get(name).unwrap_or(&0))).collect();
            Ok(Some(Decoded {
                chunks: vec![column(batch)],
                is_nullable: false,
                report: Report { rejects: now.rejects[seen..].to_vec(), counts },
            }))
        })
    }
}
