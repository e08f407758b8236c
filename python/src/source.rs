//! Where a capture's bytes come from.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::errors::io_error;
use crate::lock;

pub(crate) enum Source {
    Path(PathBuf),
    Bytes(Bytes),
    /// The `FileSource` of `_inputs.py`, and the last exception that it raised.
    Object(Py<PyAny>, Arc<Mutex<Option<PyErr>>>),
}

impl Source {
    pub(crate) fn new(source: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(bytes) = source.cast::<PyBytes>() {
            Self::Bytes(Bytes::from_owner(PyBackedBytes::from(bytes.clone())))
        } else if source.is_instance_of::<PyString>() {
            Self::Path(source.extract()?)
        } else {
            Self::Object(source.unbind(), Arc::default())
        })
    }

    /// Starts to read it from its first byte.
    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Path(path) => Box::new(File::open(path).map_err(|error| io_error(path.display(), error))?),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
            Self::Object(source, raised) => {
                let source = Python::attach(|py| source.clone_ref(py));
                Box::new(ObjectReader { source, position: 0, raised: raised.clone() })
            }
        })
    }

    /// Whether it would seem empty the second time, as a pipe does.
    pub(crate) fn is_read_once(&self) -> bool {
        match self {
            Self::Path(path) => path.metadata().is_ok_and(|file| !file.is_file()),
            Self::Bytes(_) => false,
            Self::Object(source, _) => {
                !Python::attach(|py| source.bind(py).getattr("is_seekable")?.is_truthy()).unwrap_or(false)
            }
        }
    }

    /// The exception that made reading fail, if Python raised one.
    pub(crate) fn take_raised(&self) -> Option<PyErr> {
        if let Self::Object(_, raised) = self { lock(raised).take() } else { None }
    }
}

struct ObjectReader {
    source: Py<PyAny>,
    position: u64,
    raised: Arc<Mutex<Option<PyErr>>>,
}

impl Read for ObjectReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = Python::attach(|py| {
            let bytes = self.source.bind(py).call_method1("read", (self.position, into.len()))?;
            Ok(bytes.extract::<&[u8]>()?.read(into)?)
        });
        read.inspect(|&count| self.position += count as u64).map_err(|error: PyErr| {
            let message = error.to_string();
            *lock(&self.raised) = Some(error);
            io::Error::other(message)
        })
    }
}
