//! Encoding tables and struct columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::Schema;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use zeroparser::internal::{confluent_header, message_indexes};
use zeroparser_arrow::EncoderBuilder;

use crate::capsules::{import_chunks, join};
use crate::confluent::with_header;
use crate::errors::{Fault, arrow_error, schema_error};
use crate::message_type::MessageType;
use crate::options;
use crate::results::Encoded;

/// The native side of `zeroparser.Encoder`.
#[pyclass(frozen, module = "zeroparser._native")]
pub(crate) struct Encoder {
    builder: EncoderBuilder,
    header: Option<Vec<u8>>,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(message: &MessageType, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (builder, id) = options::encoder(&message.0, options)?;
        let header = id.map(|id| message_indexes(&message.0).map(|indexes| confluent_header(id, &indexes)));
        Ok(Self { builder, header: header.transpose().map_err(schema_error)? })
    }

    fn encode(&self, rows: &Bound<'_, PyAny>, skip: bool) -> PyResult<Encoded> {
        let refuse =
            |kind: String| PyTypeError::new_err(format!("rows must be an Arrow table or struct column, not {kind}"));
        let Some(chunks) = import_chunks(rows)? else { return Err(refuse(rows.get_type().name()?.to_string())) };
        let chunks =
            chunks.iter().map(|chunk| chunk.as_struct_opt().ok_or_else(|| refuse(chunk.data_type().to_string())));
        let chunks = chunks.collect::<PyResult<Vec<_>>>()?;
        rows.py().detach(|| self.encode_chunks(&chunks, skip))
    }
}

impl Encoder {
    fn encode_chunks(&self, chunks: &[&StructArray], skip: bool) -> PyResult<Encoded> {
        let mut encoder = self.builder.build(&Schema::new(chunks[0].fields().clone())).map_err(schema_error)?;
        let (mut payloads, mut rejects, mut first) = (Vec::<ArrayRef>::new(), Vec::new(), 0);
        for chunk in chunks {
            let (mut messages, bad) = encoder.encode_column(chunk).map_err(Fault::Table)?;
            rejects
                .extend(bad.iter().map(|bad| Fault::Row { row: first + bad.row() as u64, error: bad.error().clone() }));
            if !skip && !rejects.is_empty() {
                return Err(rejects.swap_remove(0).into());
            }
            if let Some(header) = &self.header {
                messages = with_header(header, &messages).map_err(arrow_error)?;
            }
            first += chunk.len() as u64;
            payloads.push(Arc::new(messages));
        }
        Ok(Encoded { payloads: join(&payloads)?, rejects })
    }
}
