//! Decoding columns of payloads.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, SchemaRef};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyTypeError, PyUserWarning};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString};
use zeroparser::CaptureOptions;
use zeroparser_arrow::DecoderBuilder;

use crate::capsules::{Capsule, export_schema, import_chunks, join};
use crate::confluent::{Headers, Stripped};
use crate::errors::{Fault, SchemaError, arrow_error, schema_error};
use crate::message_type::MessageType;
use crate::options;
use crate::reader::{Capture, Reader, Source};
use crate::results::{Decoded, Report};

/// The native side of `zeroparser.Decoder`.
#[pyclass(frozen, module = "zeroparser._native")]
pub(crate) struct Decoder {
    message: zeroparser::MessageType,
    builder: DecoderBuilder,
    schema: SchemaRef,
    has_rows: bool,
    meta: Vec<String>,
    #[pyo3(get)]
    skipped_fields: Vec<String>,
    /// Decoders that no thread is using. They keep their plans and their buffers' sizes.
    idle: Mutex<Vec<zeroparser_arrow::Decoder>>,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(message: &MessageType, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (mapping, target) = options::mapping(options)?;
        let builder = mapping.builder(&message.0).map_err(schema_error)?;
        let builder = target.into_iter().fold(builder, DecoderBuilder::with_target_schema);
        let decoder = builder.build().map_err(schema_error)?;
        Ok(Self {
            message: message.0.clone(),
            builder,
            schema: decoder.schema(),
            has_rows: mapping.get("rows").is_some(),
            meta: mapping.get("meta").unwrap_or_default().to_vec(),
            skipped_fields: decoder.skipped_fields().to_vec(),
            idle: Mutex::new(vec![decoder]),
        })
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        export_schema(py, &self.schema)
    }

    fn decode(
        &self,
        payloads: &Bound<'_, PyAny>,
        confluent: bool,
        schema_id: Option<&Bound<'_, PyAny>>,
        skip: bool,
    ) -> PyResult<Decoded> {
        if self.has_rows {
            return Err(SchemaError::new_err("a column gives one struct for each payload, so rows is only for read()"));
        } else if let Some(meta) = self.meta.iter().find(|&meta| meta != "_record") {
            return Err(SchemaError::new_err(format!(
                "meta {meta} is known only to read(); a column has _record alone"
            )));
        }
        let schema_id = schema_id.map(options::word).transpose()?;
        let mut headers = (confluent || schema_id.is_some()).then(|| Headers::new(schema_id));
        let chunks = match import_chunks(payloads)? {
            Some(chunks) => chunks,
            None => vec![gather(payloads)?],
        };
        let py = payloads.py();
        let mut decoded = py.detach(|| {
            // `_record` counts from the start of an array, so it needs the column in one.
            let chunks = if self.meta.is_empty() { chunks } else { vec![join(&chunks)?] };
            let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let mut decoder = spare.map_or_else(|| self.builder.build(), Ok).map_err(schema_error)?;
            let decoded = decode_chunks(&mut decoder, &chunks, headers.as_mut(), skip);
            idle().push(decoder);
            decoded
        })?;
        let Some(headers) = headers else { return Ok(decoded) };
        decoded.report.counts.insert("filtered", headers.filtered);
        if headers.are_mixed {
            let warning = c"the Confluent headers name different messages, and all were decoded as one; see schema_id";
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), warning, 2)?;
        }
        Ok(decoded)
    }

    fn read(
        &self,
        capture: &Bound<'_, PyAny>,
        name: String,
        options: &Bound<'_, PyDict>,
        skip: bool,
    ) -> PyResult<Reader> {
        let source = match capture.cast::<PyBytes>() {
            Ok(bytes) => Source::Bytes(bytes::Bytes::from_owner(pyo3::pybacked::PyBackedBytes::from(bytes.clone()))),
            Err(_) => Source::Path(capture.extract()?),
        };
        let options =
            options::capture(CaptureOptions::new().with_message(&self.message).with_file_name(&name), options)?;
        let (builder, schema) = (self.builder.clone(), self.schema.clone());
        capture.py().detach(|| Reader::open(Capture { source, name, options, builder, schema, skip }))
    }
}

fn decode_chunks(
    decoder: &mut zeroparser_arrow::Decoder,
    chunks: &[ArrayRef],
    mut headers: Option<&mut Headers>,
    skip: bool,
) -> PyResult<Decoded> {
    let (before, mut first) = (decoder.counts(), 0);
    let (mut decoded, mut rejects) = (Vec::<ArrayRef>::new(), Vec::new());
    for chunk in chunks {
        let chunk = binary(chunk)?;
        let mut faults = Vec::new();
        let stripped = headers
            .as_deref_mut()
            .map(|headers| Stripped::new(&chunk, first, &mut faults, headers))
            .transpose()
            .map_err(arrow_error)?;
        let messages = stripped.as_ref().map_or(chunk.as_ref(), |stripped| &stripped.messages);
        let (rows, bad) = decoder.decode_column(messages).map_err(Fault::Column)?;
        faults.extend(bad.iter().map(|reject| {
            let payload = stripped.as_ref().map_or(reject.payload(), |stripped| stripped.payload(reject));
            let error = reject.error().clone().at(reject.at() + payload.len() - reject.payload().len());
            Fault::Payload { record: first + reject.record(), payload: payload.to_vec(), error }
        }));
        faults.sort_by_key(|fault| if let Fault::Payload { record, .. } = fault { *record } else { 0 });
        if !skip && !faults.is_empty() {
            return Err(faults.swap_remove(0).into());
        }
        first += rows.len() as u64;
        decoded.push(Arc::new(rows));
        rejects.append(&mut faults);
    }
    Ok(Decoded { chunks: decoded, is_nullable: true, report: Report::new(rejects, before, decoder.counts()) })
}

/// A chunk in one of the layouts that the decoder takes.
fn binary(chunk: &ArrayRef) -> PyResult<ArrayRef> {
    use DataType::{Binary, BinaryView, Dictionary, FixedSizeBinary, LargeBinary, Null, Struct};
    match chunk.data_type() {
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) | Null => Ok(chunk.clone()),
        Dictionary(_, values) => binary(&arrow_cast::cast(chunk, values).map_err(arrow_error)?),
        // A DuckDB relation is a table even when it has one column.
        Struct(fields) if fields.len() == 1 && chunk.null_count() == 0 => binary(chunk.as_struct().column(0)),
        other => Err(PyTypeError::new_err(format!("payloads must be one binary column, not {other}"))),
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
        } else if let Ok(buffer) = PyBuffer::<u8>::get(&payload) {
            array.append_value(buffer.to_vec(payload.py())?);
        } else {
            return Err(PyTypeError::new_err(format!("payload {record} is {}, not bytes", payload.get_type().name()?)));
        }
    }
    Ok(Arc::new(array.finish()))
}
