//! The library's errors as the exceptions of `zeroparser/_errors.py`.

use std::fmt::Display;
use std::io;

use arrow_schema::ArrowError;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use zeroparser::internal::RejectEntry;
use zeroparser::{Error, ErrorKind, Reject};

use crate::wording::reworded;

import_exception!(zeroparser, SchemaError);
import_exception!(zeroparser, DecodeError);
import_exception!(zeroparser, EncodeError);

pub(crate) fn schema_error(error: zeroparser::SchemaError) -> PyErr {
    SchemaError::new_err(reworded(&error.to_string()))
}

pub(crate) fn arrow_error(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The subclass of `OSError` that suits `error`, with the file's name.
pub(crate) fn io_error(file: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{file}: {error}"))
}

/// A bad record, a bad row, or an input that can't be read any further.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Record(Reject),
    Payload {
        record: u64,
        row: Option<u64>,
        payload: Vec<u8>,
        error: Error,
    },
    Row {
        row: u64,
        error: Error,
    },
    Input {
        file: String,
        error: Error,
    },
    Column(Error),
    Table(Error),
    /// One that stops a run, with what to try next.
    Hinted(Box<Self>, String),
}

impl Fault {
    pub(crate) fn with_hint(self, hint: Option<String>) -> Self {
        hint.into_iter().fold(self, |fault, hint| Self::Hinted(Box::new(fault), hint))
    }

    /// The error of an input that may be no capture at all.
    pub(crate) fn of_stray(&self) -> Option<&Error> {
        match self {
            Self::Input { error, .. } => {
                matches!(error.kind(), ErrorKind::Framing | ErrorKind::Compression).then_some(error)
            }
            Self::Hinted(fault, _) => fault.of_stray(),
            _ => None,
        }
    }

    /// Its place and cause, with options still named as the library names them.
    pub(crate) fn entry(&self) -> RejectEntry<'_> {
        match self {
            Self::Record(reject) => reject.into(),
            Self::Payload { record, row, payload, error } => RejectEntry {
                record: Some(*record),
                row: *row,
                at: error.offset(),
                payload: Some(payload),
                ..error.into()
            },
            Self::Row { row, error } => RejectEntry { row: Some(*row), ..error.into() },
            Self::Input { file, error } => RejectEntry { file: Some(file), ..error.into() },
            Self::Column(error) | Self::Table(error) => error.into(),
            Self::Hinted(fault, _) => fault.entry(),
        }
    }

    /// The exception, which is raised or listed among the rejects.
    pub(crate) fn exception<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let entry = self.entry();
        let exception = match self {
            Self::Row { .. } | Self::Table(_) => py.get_type::<EncodeError>().call1((self.message(),))?,
            _ => {
                let exception = py.get_type::<DecodeError>().call1((self.message(),))?;
                exception.setattr("file", entry.file)?;
                exception.setattr("record", entry.record)?;
                exception.setattr("offset", entry.offset)?;
                exception.setattr("payload", entry.payload.map(|payload| PyBytes::new(py, payload)))?;
                exception.setattr("at", entry.at)?;
                exception
            }
        };
        exception.setattr("row", entry.row)?;
        exception.setattr("field", entry.field)?;
        exception.setattr("error", reworded(entry.error))?;
        Ok(exception)
    }

    pub(crate) fn message(&self) -> String {
        reworded(&match self {
            Self::Record(reject) => reject.to_string(),
            Self::Payload { record, row: None, error, .. } => format!("record {record}, {error}"),
            Self::Payload { record, row: Some(row), error, .. } => format!("record {record}, row {row}, {error}"),
            Self::Row { row, error } => format!("row {row}, column {}: {}", error.field_path(), error.cause()),
            Self::Input { file, error } => format!("{file}: {error}"),
            Self::Column(error) | Self::Table(error) => error.to_string(),
            Self::Hinted(fault, hint) => format!("{}\nhint: {hint}", fault.message()),
        })
    }
}

/// An exception as a line of the command's reject file, where the row of a table is its `record`.
#[pyfunction]
pub(crate) fn reject_json(exception: &Bound<'_, PyAny>) -> PyResult<String> {
    let (field, error): (String, String) =
        (exception.getattr("field")?.extract()?, exception.getattr("error")?.extract()?);
    let entry = RejectEntry { field: &field, error: &error, ..RejectEntry::default() };
    let number = |name| exception.getattr(name)?.extract::<Option<u64>>();
    if exception.is_instance_of::<EncodeError>() {
        return Ok(RejectEntry { record: number("row")?, ..entry }.to_json());
    }
    let file: Option<String> = exception.getattr("file")?.extract()?;
    let payload: Option<PyBackedBytes> = exception.getattr("payload")?.extract()?;
    let entry = RejectEntry {
        file: file.as_deref(),
        record: number("record")?,
        row: number("row")?,
        offset: number("offset")?,
        at: exception.getattr("at")?.extract()?,
        payload: payload.as_deref(),
        ..entry
    };
    Ok(entry.to_json())
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        Python::attach(|py| fault.exception(py).map_or_else(|error| error, PyErr::from_value))
    }
}

pub(crate) fn exceptions<'py>(py: Python<'py>, faults: &[Fault]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    faults.iter().map(|fault| fault.exception(py)).collect()
}
