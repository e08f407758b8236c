//! Decoding the chunks of one column of payloads.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, LargeListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use zeroparser::internal::Headers;
use zeroparser::{Frames, MessageType, Reject};
use zeroparser_arrow::{Counts, Decoder};

use crate::confluent::{FORGOTTEN, Stripped, note_header};
use crate::errors::{Fault, arrow_error};
use crate::report::Report;
use crate::results::Decoded;
use crate::sample::Sample;
use crate::wording::reworded;

/// What each payload becomes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// One struct.
    Struct,
    /// Any number of rows.
    Rows,
    /// One struct whose only field lists those rows. The decoder must have the column `_record`.
    List,
}

/// One call's way through a column.
pub(crate) struct Column<'a> {
    pub(crate) decoder: &'a mut Decoder,
    pub(crate) message: &'a MessageType,
    pub(crate) shape: Shape,
    pub(crate) headers: Option<Headers>,
    pub(crate) skip: bool,
}

impl Column<'_> {
    /// Decodes chunks of the layouts that [`binary`] gives. After an error the decoder may still hold rows.
    pub(crate) fn decode(mut self, chunks: &[ArrayRef]) -> PyResult<Decoded> {
        let (mut decoded, mut rejects, mut first) = (Vec::new(), Vec::new(), 0);
        let (before, mut sample) = (self.decoder.counts(), Sample::default());
        for chunk in chunks {
            let mut faults = Vec::new();
            let stripped = self.headers.as_mut().map(|headers| Stripped::new(chunk, first, &mut faults, headers));
            let stripped = stripped.transpose()?;
            let messages: ArrayRef = match &stripped {
                Some(stripped) => Arc::new(stripped.messages.clone()),
                None => chunk.clone(),
            };
            let bad = self.decode_chunk(&messages, &mut decoded)?;
            sample.offer(messages);
            faults.extend(bad.iter().map(|reject| fault(reject, first, stripped.as_ref())));
            faults.sort_by_key(|fault| fault.entry().record);
            if !self.skip && !faults.is_empty() {
                return Err(faults.swap_remove(0).into());
            }
            first += chunk.len() as u64;
            rejects.append(&mut faults);
        }
        let report = self.report(before, rejects, &sample);
        Ok(Decoded { chunks: decoded, is_nullable: self.shape == Shape::Struct, report })
    }

    fn report(&self, before: Counts, rejects: Vec<Fault>, sample: &Sample) -> Report {
        let after = self.decoder.counts();
        let mut report = Report::of_rows(after).since(&Report::of_rows(before));
        let mut warnings = Vec::new();
        if let Some(summary) = self.headers.as_ref().map(Headers::summary) {
            report.counts.extend([("filtered", summary.filtered()), ("other_messages", summary.other_messages())]);
            warnings.extend_from_slice(summary.warnings());
        } else if rejects.iter().any(|reject| reject.entry().error.ends_with(FORGOTTEN)) {
            warnings.push(format!("a payload was skipped because {FORGOTTEN}"));
        }
        let known = after.known_bytes().saturating_sub(before.known_bytes());
        warnings.extend(sample.wrong_message(self.message, after.unknown_bytes() - before.unknown_bytes(), known));
        Report { rejects, warnings: warnings.iter().map(|warning| reworded(warning)).collect(), ..report }
    }

    fn decode_chunk(&mut self, messages: &dyn Array, decoded: &mut Vec<ArrayRef>) -> PyResult<Vec<Reject>> {
        if self.shape == Shape::Struct {
            let (rows, bad) = self.decoder.decode_column(messages).map_err(Fault::Column)?;
            decoded.push(Arc::new(rows));
            return Ok(bad);
        }
        let (mut batches, mut bad) = (Vec::new(), Vec::new());
        for item in self.decoder.decode(&frames(messages)?) {
            match item {
                Ok(batch) => batches.push(batch),
                Err(reject) => bad.push(reject),
            }
            if !self.skip && !bad.is_empty() {
                return Ok(bad);
            }
        }
        batches.extend(self.decoder.flush());
        if self.shape == Shape::List {
            let rows = arrow_select::concat::concat_batches(&self.decoder.schema(), &batches).map_err(arrow_error)?;
            batches = vec![lists(rows, messages, &bad)?];
        } else if batches.is_empty() {
            batches.push(RecordBatch::new_empty(self.decoder.schema()));
        }
        decoded.extend(batches.into_iter().map(|batch| Arc::new(StructArray::from(batch)) as ArrayRef));
        Ok(bad)
    }
}

/// A reject of one chunk, placed in the whole column and in the payload as it came.
fn fault(reject: &Reject, first: u64, stripped: Option<&Stripped>) -> Fault {
    let (error, row) = (reject.error().clone(), reject.row());
    let (payload, error) = match (stripped, row) {
        (Some(stripped), None) => (stripped.payload(reject), error),
        (None, None) => (reject.payload(), note_header(reject.payload(), error)),
        (_, Some(_)) => (reject.payload(), error),
    };
    let error = error.at(reject.at() + payload.len() - reject.payload().len());
    Fault::Payload { record: first + reject.record(), row, payload: payload.to_vec(), error }
}

/// A frame for each message. A null is an empty one, which has no rows.
fn frames(messages: &dyn Array) -> PyResult<Frames> {
    let messages = arrow_cast::cast(messages, &DataType::LargeBinary).map_err(arrow_error)?;
    let messages = messages.as_binary::<i64>();
    let offsets = messages.value_offsets();
    let at = |index: usize| (offsets[index] - offsets[0]) as usize;
    let buffer = messages.values().slice_with_length(offsets[0] as usize, at(messages.len()));
    let ranges = (0..messages.len()).map(|index| at(index)..at(index + usize::from(messages.is_valid(index))));
    Ok(Frames::from_ranges(buffer.into(), ranges).map_err(Fault::Column)?)
}

/// The rows of each message as one list, which is null if the message is null or bad as a whole.
fn lists(mut rows: RecordBatch, messages: &dyn Array, bad: &[Reject]) -> PyResult<RecordBatch> {
    let records = rows.remove_column(rows.schema().index_of("_record").map_err(arrow_error)?);
    let mut lengths = vec![0; messages.len()];
    records.as_primitive::<Int64Type>().values().iter().for_each(|&record| lengths[record as usize] += 1);
    let mut is_valid =
        messages.logical_nulls().map_or_else(|| vec![true; messages.len()], |nulls| nulls.iter().collect());
    for reject in bad.iter().filter(|reject| reject.row().is_none()) {
        is_valid[reject.record() as usize] = false;
    }
    let rows = StructArray::from(rows);
    let item = Arc::new(Field::new_list_field(rows.data_type().clone(), true));
    let lists = LargeListArray::new(item, OffsetBuffer::from_lengths(lengths), Arc::new(rows), Some(is_valid.into()));
    RecordBatch::try_from_iter_with_nullable([("rows", Arc::new(lists) as ArrayRef, true)]).map_err(arrow_error)
}

/// A chunk in one of the layouts that the decoder takes.
pub(crate) fn binary(chunk: &ArrayRef) -> PyResult<ArrayRef> {
    use DataType::{Binary, BinaryView, Dictionary, FixedSizeBinary, LargeBinary, Null, Struct};
    match chunk.data_type() {
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) | Null => Ok(chunk.clone()),
        Dictionary(_, values) => binary(&arrow_cast::cast(chunk, values).map_err(arrow_error)?),
        // A DuckDB relation is a table even when it has one column.
        Struct(fields) if fields.len() == 1 && chunk.null_count() == 0 => binary(chunk.as_struct().column(0)),
        other => Err(PyTypeError::new_err(format!("payloads must be one binary column, not {other}"))),
    }
}
