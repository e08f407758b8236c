//! Captures as a stream of record batches.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, StructArray};
use arrow_schema::ArrowError;
use pyo3::prelude::*;

use crate::capsules::{Capsule, export_schema, export_stream};
use crate::errors::exceptions;
use crate::lock;
use crate::pass::{Pass, Shared};
use crate::report::Report;
use crate::results::{Decoded, in_python};

/// A capture's rows, as an Arrow stream or an iterable of batches. Each use reads it from its start.
#[pyclass(frozen, module = "zeroparser")]
pub(crate) struct Reader(pub(crate) Arc<Shared>);

impl Reader {
    fn latest<T>(&self, read: impl FnOnce(&Report) -> T) -> T {
        read(&lock(&lock(&self.0.latest)))
    }
}

#[pymethods]
impl Reader {
    /// The bad records that the latest reading has skipped, in order.
    #[getter]
    fn rejects<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        exceptions(py, &self.latest(|report| report.rejects.clone()))
    }

    /// What the latest reading has left out: as for `Decoded`, and also tombstones and filtered records.
    #[getter]
    fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.latest(|report| report.counts.clone())
    }

    /// What looked wrong in the latest reading, such as records that seem to be of another message.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.latest(|report| report.warnings.clone())
    }

    /// Reads the whole capture into memory.
    fn read_all(&self, py: Python<'_>) -> PyResult<Decoded> {
        self.head(py, usize::MAX)
    }

    /// Reads the first rows, and no more batches than hold them.
    #[pyo3(signature = (rows = 10))]
    fn head(&self, py: Python<'_>, mut rows: usize) -> PyResult<Decoded> {
        let (mut pass, mut chunks) = (Pass::new(&self.0), Vec::new());
        while rows > 0
            && let Some(batch) = py.detach(|| pass.next())
        {
            let chunk = column(batch?);
            chunks.push(chunk.slice(0, rows.min(chunk.len())));
            rows = rows.saturating_sub(chunk.len());
            py.check_signals()?;
        }
        if chunks.is_empty() {
            chunks.push(column(RecordBatch::new_empty(self.0.job.schema.clone())));
        }
        let report = lock(&pass.report).clone();
        report.warn(py, 1)?;
        Ok(Decoded { chunks, is_nullable: false, report })
    }

    /// Reads the whole capture into a pandas frame, as `Decoded.to_pandas` makes one.
    fn to_pandas<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        in_python(py, "to_frame")?.call1((self.read_all(py)?,))
    }

    fn __iter__(&self) -> ReaderIterator {
        ReaderIterator(Mutex::new(Pass::new(&self.0)))
    }

    fn __repr__(&self) -> String {
        let captures = &self.0.job.captures;
        let more = if captures.len() > 1 { format!(" and {} more", captures.len() - 1) } else { String::new() };
        format!("<zeroparser.Reader of {:?}{more}>", captures[0].name)
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        export_schema(py, &self.0.job.schema)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(&self, py: Python<'py>, requested_schema: Option<Py<PyAny>>) -> PyResult<Capsule<'py>> {
        drop(requested_schema);
        let batches = Pass::new(&self.0).map(|batch| batch.map_err(ArrowError::from));
        export_stream(py, RecordBatchIterator::new(batches, self.0.job.schema.clone()))
    }
}

fn column(batch: RecordBatch) -> ArrayRef {
    Arc::new(StructArray::from(batch))
}

/// Yields each batch with the rejects, counts and warnings that came since the one before.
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
            let (rejects, warnings, before) = {
                let report = lock(&pass.report);
                (
                    report.rejects.len(),
                    report.warnings.len(),
                    Report { counts: report.counts.clone(), ..Report::default() },
                )
            };
            let Some(batch) = pass.next().transpose()? else { return Ok(None) };
            let now = lock(&pass.report);
            let report = Report {
                rejects: now.rejects[rejects..].to_vec(),
                warnings: now.warnings[warnings..].to_vec(),
                ..now.since(&before)
            };
            Ok(Some(Decoded { chunks: vec![column(batch)], is_nullable: false, report }))
        })
    }
}
