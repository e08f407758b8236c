//! What decoding and encoding return.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions};
use arrow_schema::Schema;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList};
use zeroparser_arrow::Counts;

use crate::capsules::{Capsule, export_array, export_stream};
use crate::errors::{Fault, exceptions};

/// What the rows don't show.
#[derive(Clone)]
pub(crate) struct Report {
    pub(crate) rejects: Vec<Fault>,
    pub(crate) counts: BTreeMap<&'static str, u64>,
}

impl Report {
    pub(crate) fn new(rejects: Vec<Fault>, before: Counts, after: Counts) -> Self {
        let counts = [
            ("unknown_fields", after.unknown_fields() - before.unknown_fields()),
            ("unknown_bytes", after.unknown_bytes() - before.unknown_bytes()),
            ("truncated_nanos", after.truncated_nanos() - before.truncated_nanos()),
        ];
        Self { rejects, counts: counts.into() }
    }
}

/// Decoded rows. As an Arrow array they are a nullable struct column; as a stream they are a table.
#[pyclass(frozen, module = "zeroparser")]
pub(crate) struct Decoded {
    /// Struct arrays, at least one.
    pub(crate) chunks: Vec<ArrayRef>,
    /// Whether a struct can be null, as a column's can and a capture's can't.
    pub(crate) is_nullable: bool,
    pub(crate) report: Report,
}

#[pymethods]
impl Decoded {
    /// The bad records that were skipped, in order.
    #[getter]
    fn rejects<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        exceptions(py, &self.report.rejects)
    }

    /// How many unknown fields, bytes of them, and truncated nanoseconds the rows left out.
    #[getter]
    fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.report.counts.clone()
    }

    fn __len__(&self) -> usize {
        self.chunks.iter().map(Array::len).sum()
    }

    fn __repr__(&self) -> String {
        format!("<zeroparser.Decoded: {} rows, {} rejects>", self.__len__(), self.report.rejects.len())
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        // The interface lets a producer decline the request, and the consumer then casts.
        drop(requested_schema);
        export_array(py, &self.chunks)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(&self, py: Python<'py>, requested_schema: Option<Py<PyAny>>) -> PyResult<Capsule<'py>> {
        drop(requested_schema);
        // A table has no null rows, so a null struct becomes a null in every column, not a row of zeros.
        let fields = self.chunks[0].as_struct().fields().iter();
        let fields = fields.map(|field| field.as_ref().clone().with_nullable(self.is_nullable || field.is_nullable()));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let batch = |chunk: &ArrayRef| {
            let options = RecordBatchOptions::new().with_row_count(Some(chunk.len()));
            RecordBatch::try_new_with_options(schema.clone(), chunk.as_struct().flatten().1, &options)
        };
        let batches: Vec<_> = self.chunks.iter().map(batch).collect();
        export_stream(py, RecordBatchIterator::new(batches, schema))
    }
}

/// Encoded payloads: an Arrow binary array, or an iterable of `bytes` and `None`.
#[pyclass(frozen, module = "zeroparser")]
pub(crate) struct Encoded {
    pub(crate) payloads: ArrayRef,
    pub(crate) rejects: Vec<Fault>,
}

#[pymethods]
impl Encoded {
    /// The bad rows that were skipped, in order.
    #[getter]
    fn rejects<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        exceptions(py, &self.rejects)
    }

    fn __len__(&self) -> usize {
        self.payloads.len()
    }

    fn __repr__(&self) -> String {
        format!("<zeroparser.Encoded: {} payloads, {} rejects>", self.payloads.len(), self.rejects.len())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let payloads = self.payloads.as_binary::<i32>().iter();
        PyList::new(py, payloads.map(|payload| payload.map(|payload| PyBytes::new(py, payload))))?.try_iter()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        drop(requested_schema);
        export_array(py, std::slice::from_ref(&self.payloads))
    }
}
