//! A message with its schema.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use zeroparser::{CaptureOptions, Framing, Schema, SchemaError};
use zeroparser_arrow::Preset;

use crate::errors::{Fault, io_error, schema_error};

/// A message with its schema. It pickles as a descriptor set, so the `.proto` files are not needed again.
#[pyclass(frozen, module = "zeroparser._native")]
pub(crate) struct MessageType(pub(crate) zeroparser::MessageType);

impl MessageType {
    fn find(schema: Result<Schema, SchemaError>, name: Option<&str>) -> PyResult<Self> {
        let message = schema.and_then(|schema| name.map_or_else(|| schema.sole_message(), |name| schema.message(name)));
        message.map(Self).map_err(schema_error)
    }
}

#[pymethods]
impl MessageType {
    #[new]
    fn new(py: Python<'_>, descriptor_set: &[u8], name: Option<&str>) -> PyResult<Self> {
        Self::find(py.detach(|| Schema::from_descriptor_set(descriptor_set)), name)
    }

    #[staticmethod]
    fn from_paths(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        import_paths: Vec<PathBuf>,
        name: Option<&str>,
    ) -> PyResult<Self> {
        Self::find(py.detach(|| Schema::from_paths(&paths, &import_paths)), name)
    }

    #[staticmethod]
    fn from_sources(py: Python<'_>, sources: Vec<(String, String)>, name: Option<&str>) -> PyResult<Self> {
        Self::find(py.detach(|| Schema::from_sources(sources)), name)
    }

    #[staticmethod]
    fn from_preset(preset: &Bound<'_, PyAny>) -> PyResult<Self> {
        let refuse = |error| PyValueError::new_err(format!("preset: {error}"));
        Ok(Self(preset.str()?.to_str()?.trim().parse::<Preset>().map_err(refuse)?.message()))
    }

    #[staticmethod]
    fn from_mcap(py: Python<'_>, path: PathBuf, topic: Option<String>) -> PyResult<Self> {
        let options =
            topic.into_iter().fold(CaptureOptions::new().with_framing(Framing::Mcap), CaptureOptions::with_topic);
        py.detach(|| {
            let file = std::fs::File::open(&path).map_err(|error| io_error(path.display(), error))?;
            let capture =
                options.open(file).map_err(|error| Fault::Input { file: path.display().to_string(), error })?;
            let missing = || crate::errors::SchemaError::new_err(format!("{} holds no schema", path.display()));
            capture.message_type().map(Self).ok_or_else(missing)
        })
    }

    fn __getnewargs__(&self) -> (Vec<u8>, &str) {
        (self.0.schema().to_descriptor_set(), self.name())
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.full_name()
    }

    #[getter]
    fn field_names(&self) -> Vec<String> {
        self.0.fields().map(|field| field.name().to_owned()).collect()
    }
}
