//! The native side of `zeroparser.Decoder`.

use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use arrow_array::builder::LargeBinaryBuilder;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyMemoryView, PyString};
use zeroparser::internal::Headers;
use zeroparser_arrow::{DecoderBuilder, MetaColumn};

use crate::capsules::{Capsule, export_schema, import_chunks, join};
use crate::column::{Column, Shape, binary};
use crate::errors::{SchemaError, schema_error};
use crate::message_type::MessageType;
use crate::pandas::without_index;
use crate::pass::{Capture, Job, Shared};
use crate::reader::Reader;
use crate::results::Decoded;
use crate::source::Source;
use crate::wording::reworded;
use crate::{lock, options};

/// The native side of `zeroparser.Decoder`.
#[pyclass(frozen, module = "zeroparser._native")]
pub(crate) struct Decoder {
    message: zeroparser::MessageType,
    builder: DecoderBuilder,
    schema: SchemaRef,
    shape: Shape,
    meta: Vec<String>,
    #[pyo3(get)]
    skipped_fields: Vec<String>,
    /// What is doubtful about how the message fills `target_schema`.
    #[pyo3(get)]
    warnings: Vec<String>,
    /// Decoders that no thread is using. They keep their plans and their buffers' sizes.
    idle: Mutex<Vec<zeroparser_arrow::Decoder>>,
}

#[pymethods]
impl Decoder {
    /// With `as_lists`, the rows of each payload of a column are gathered in one list.
    #[new]
    #[pyo3(signature = (message, options, as_lists = false))]
    fn new(message: &MessageType, options: &Bound<'_, PyDict>, as_lists: bool) -> PyResult<Self> {
        let (mapping, mut target) = options::mapping(options)?;
        let mut builder = mapping.builder(&message.0).map_err(schema_error)?;
        let shape = match mapping.get("rows").or(mapping.get("preset")) {
            None => Shape::Struct,
            Some(_) if as_lists => Shape::List,
            Some(_) => Shape::Rows,
        };
        if shape == Shape::List {
            builder = builder.with_meta([MetaColumn::Record]);
            let record = Arc::new(Field::new("_record", DataType::Int64, false));
            target = target.map(|table| Arc::new(Schema::new([table.fields().as_ref(), &[record]].concat())));
        }
        let builder = target.into_iter().fold(builder, DecoderBuilder::with_target_schema);
        let decoder = builder.build().map_err(schema_error)?;
        Ok(Self {
            message: message.0.clone(),
            builder,
            schema: decoder.schema(),
            shape,
            meta: mapping.get("meta").unwrap_or_default().to_vec(),
            skipped_fields: decoder.skipped_fields().to_vec(),
            warnings: decoder.target_warnings().iter().map(|warning| reworded(warning)).collect(),
            idle: Mutex::new(vec![decoder]),
        })
    }

    /// Whether a payload can give any number of rows.
    #[getter]
    fn has_rows(&self) -> bool {
        self.shape != Shape::Struct
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        export_schema(py, &self.schema)
    }

    /// `headers` has the options for Schema Registry headers, if the payloads have them.
    fn decode(
        &self,
        payloads: &Bound<'_, PyAny>,
        headers: Option<&Bound<'_, PyDict>>,
        skip: bool,
    ) -> PyResult<Decoded> {
        if let Some(meta) = self.meta.iter().find(|&meta| meta != "_record") {
            return Err(SchemaError::new_err(format!(
                "meta {meta} is known only to read(); a column has _record alone"
            )));
        }
        let headers = headers.map(|options| options::capture(&self.message, options)).transpose()?;
        let headers = headers.as_ref().map(Headers::new);
        let chunks = match import_chunks(payloads)? {
            Some(chunks) => {
                chunks.iter().map(|chunk| binary(&without_index(&chunk.array)?)).collect::<PyResult<_>>()?
            }
            None => vec![gather(payloads)?],
        };
        payloads.py().detach(|| {
            // `_record` counts from the start of an array, so it needs the column in one.
            let chunks = if self.meta.is_empty() { chunks } else { vec![join(&chunks)?] };
            let spare = lock(&self.idle).pop();
            let mut decoder = spare.map_or_else(|| self.builder.build(), Ok).map_err(schema_error)?;
            let column = Column { decoder: &mut decoder, message: &self.message, shape: self.shape, headers, skip };
            let decoded = column.decode(&chunks);
            // An error can leave rows behind.
            drop(decoder.flush());
            lock(&self.idle).push(decoder);
            decoded
        })
    }

    fn read(
        &self,
        py: Python<'_>,
        captures: Vec<(Bound<'_, PyAny>, String)>,
        options: &Bound<'_, PyDict>,
        skip: bool,
    ) -> PyResult<Reader> {
        let captures = captures.into_iter().map(|(source, name)| Ok(Capture { source: Source::new(source)?, name }));
        let job = Job {
            captures: captures.collect::<PyResult<_>>()?,
            options: options::capture(&self.message, options)?.with_resync(skip),
            builder: self.builder.clone(),
            schema: self.schema.clone(),
            skip,
        };
        Ok(Reader(py.detach(|| Shared::open(job))?))
    }
}

/// Copies an iterable of bytes-like objects and `None` into one array.
fn gather(payloads: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    if payloads.is_instance_of::<PyBytes>()
        || payloads.is_instance_of::<PyByteArray>()
        || payloads.is_instance_of::<PyString>()
    {
        return Err(PyTypeError::new_err(
            "payloads must be many: put one record in a list, or give a capture to read()",
        ));
    }
    let mut array = LargeBinaryBuilder::new();
    for (record, payload) in payloads.try_iter()?.enumerate() {
        let payload = payload?;
        if let Ok(bytes) = payload.cast::<PyBytes>() {
            array.append_value(bytes.as_bytes());
        } else if payload.is_none() {
            array.append_null();
        } else if let Ok(view) = PyMemoryView::from(&payload)
            && view.getattr("itemsize")?.eq(1)?
        {
            array.append_value(view.call_method0("tobytes")?.extract::<&[u8]>()?);
        } else {
            return Err(PyTypeError::new_err(format!("payload {record} is {}, not bytes", payload.get_type().name()?)));
        }
    }
    Ok(Arc::new(array.finish()))
}
