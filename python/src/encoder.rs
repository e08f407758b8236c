//! Encoding tables and struct columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray};
use arrow_schema::{DataType, Schema};
use arrow_select::nullif::nullif;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use zeroparser::internal::{confluent_header, message_indexes};
use zeroparser::{Error, ErrorKind};
use zeroparser_arrow::EncoderBuilder;

use crate::capsules::{import_chunks, join};
use crate::checked::Chunk;
use crate::confluent::with_header;
use crate::errors::{Fault, arrow_error, schema_error};
use crate::message_type::MessageType;
use crate::options;
use crate::pandas::without_index;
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
        match chunks[0].array.data_type() {
            DataType::Struct(_) => rows.py().detach(|| self.encode_chunks(&chunks, skip)),
            DataType::Null => {
                let nulls = BinaryArray::new_null(chunks.iter().map(|chunk| chunk.array.len()).sum());
                Ok(Encoded { payloads: Arc::new(nulls), rejects: Vec::new() })
            }
            other => Err(refuse(other.to_string())),
        }
    }
}

impl Encoder {
    fn encode_chunks(&self, chunks: &[Chunk], skip: bool) -> PyResult<Encoded> {
        let columns = without_index(&chunks[0].array)?.as_struct().fields().clone();
        let mut encoder = self.builder.build(&Schema::new(columns)).map_err(schema_error)?;
        let (mut payloads, mut rejects, mut first) = (Vec::<ArrayRef>::new(), Vec::new(), 0);
        for chunk in chunks {
            let rows = without_index(&chunk.array)?;
            let (mut messages, bad) = encoder.encode_column(rows.as_struct()).map_err(Fault::Table)?;
            let mut bad: BTreeMap<_, _> = bad.iter().map(|bad| (bad.row(), bad.error().clone())).collect();
            let spoiled = chunk.spoiled_rows(encoder.ignored_columns());
            if !spoiled.is_empty() {
                let error = |column| Error::new(ErrorKind::Utf8, "a string is not valid UTF-8").within(column);
                bad.extend(spoiled.iter().map(|(row, column)| (*row, error(column))));
                let is_bad: BooleanArray = (0..rows.len()).map(|row| Some(bad.contains_key(&row))).collect();
                messages = nullif(&messages, &is_bad).map_err(arrow_error)?.as_binary().clone();
            }
            rejects.extend(bad.into_iter().map(|(row, error)| Fault::Row { row: first + row as u64, error }));
            if !skip && !rejects.is_empty() {
                return Err(rejects.swap_remove(0).into());
            }
            if let Some(header) = &self.header {
                messages = with_header(header, &messages).map_err(arrow_error)?;
            }
            first += rows.len() as u64;
            payloads.push(Arc::new(messages));
        }
        Ok(Encoded { payloads: join(&payloads)?, rejects })
    }
}
