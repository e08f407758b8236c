//! The library's errors as the exceptions of `zeroparser/_errors.py`.

use std::fmt::Display;
use std::io;

use arrow_schema::ArrowError;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use zeroparser::{Error, Reject};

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
    Payload { record: u64, payload: Vec<u8>, error: Error },
    Row { row: u64, error: Error },
    Input { file: String, error: Error },
    Column(Error),
    Table(Error),
}

impl Fault {
    /// The exception, which is raised or listed among the rejects.
    pub(crate) fn exception<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let class = match self {
            Self::Row { .. } | Self::Table(_) => py.get_type::<EncodeError>(),
            _ => py.get_type::<DecodeError>(),
        };
        let exception = class.call1((self.to_string(),))?;
        let error = match self {
            Self::Record(reject) => {
                exception.setattr("file", reject.file_name())?;
                exception.setattr("record", reject.record())?;
                exception.setattr("offset", reject.offset())?;
                exception.setattr("row", reject.row())?;
                exception.setattr("payload", PyBytes::new(py, reject.payload()))?;
                exception.setattr("at", reject.at())?;
                reject.error()
            }
            Self::Payload { record, payload, error } => {
                exception.setattr("record", record)?;
                exception.setattr("payload", PyBytes::new(py, payload))?;
                exception.setattr("at", error.offset())?;
                error
            }
            Self::Row { row, error } => exception.setattr("row", row).map(|()| error)?,
            Self::Input { file, error } => exception.setattr("file", file).map(|()| error)?,
            Self::Column(error) | Self::Table(error) => error,
        };
        exception.setattr("field", error.field_path())?;
        exception.setattr("error", error.cause())?;
        Ok(exception)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Record(reject) => reject.fmt(f),
            Self::Payload { record, error, .. } => write!(f, "record {record}, {error}"),
            Self::Row { row, error } => write!(f, "row {row}, column {}: {}", error.field_path(), error.cause()),
            Self::Input { file, error } => write!(f, "{file}: {error}"),
            Self::Column(error) | Self::Table(error) => error.fmt(f),
        }
    }
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        Python::attach(|py| fault.exception(py).map_or_else(|error| error, PyErr::from_value))
    }
}

pub(crate) fn exceptions<'py>(py: Python<'py>, faults: &[Fault]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    faults.iter().map(|fault| fault.exception(py)).collect()
}
