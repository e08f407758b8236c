//! What decoding and encoding return.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions};
use arrow_schema::Schema;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList};

use crate::capsules::{Capsule, export_array, export_stream};
use crate::errors::{Fault, arrow_error, exceptions};
use crate::preview;
use crate::report::Report;

/// A function of `_results.py`, which has what is better said in Python.
pub(crate) fn in_python<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("zeroparser._results")?.getattr(name)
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

    /// What looked wrong, such as records that seem to be of another message.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.report.warnings.clone()
    }

    fn __len__(&self) -> usize {
        self.chunks.iter().map(Array::len).sum()
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        in_python(this.py(), "preview")?.call1((this, this.get().report.rejects.len()))
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        in_python(this.py(), "item")?.call1((this, key))
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        in_python(this.py(), "each_row")?.call1((this,))
    }

    /// A pandas frame with Arrow's types, so that integers stay exact beside nulls at any depth.
    fn to_pandas<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        in_python(this.py(), "to_frame")?.call1((this,))
    }

    /// The rows from `start` up to `stop`, with no copy and no report.
    fn _slice(&self, mut start: usize, mut stop: usize) -> Self {
        let mut chunks = Vec::new();
        for chunk in &self.chunks {
            if start < stop.min(chunk.len()) {
                chunks.push(chunk.slice(start, stop.min(chunk.len()) - start));
            }
            (start, stop) = (start.saturating_sub(chunk.len()), stop.saturating_sub(chunk.len()));
        }
        if chunks.is_empty() {
            chunks.push(self.chunks[0].slice(0, 0));
        }
        Self { chunks, is_nullable: self.is_nullable, report: Report::default() }
    }

    /// For each column, its name and then the beginning of each value.
    fn _cells(&self) -> PyResult<Vec<Vec<String>>> {
        let mut columns: Vec<_> =
            self.chunks[0].as_struct().fields().iter().map(|field| vec![field.name().clone()]).collect();
        for chunk in &self.chunks {
            for (cells, column) in columns.iter_mut().zip(chunk.as_struct().flatten().1) {
                cells.extend(preview::cells(&column).map_err(arrow_error)?);
            }
        }
        Ok(columns)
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

    fn __getitem__<'py>(&self, py: Python<'py>, index: isize) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let payloads = self.payloads.as_binary::<i32>();
        let place = usize::try_from(index).ok().or_else(|| payloads.len().checked_add_signed(index));
        let place = place.filter(|&place| place < payloads.len());
        let place = place.ok_or_else(|| PyIndexError::new_err(format!("there is no payload {index}")))?;
        Ok(payloads.is_valid(place).then(|| PyBytes::new(py, payloads.value(place))))
    }

    /// A pandas series of the payloads.
    fn to_pandas<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        in_python(this.py(), "to_series")?.call1((this,))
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
