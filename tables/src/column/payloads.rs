//! A column's values as the records of a capture.
//!
//! They are framed as a Kafka dump is, with a tombstone for each null. So a record's number is its row's, and Confluent
//! headers, compressed records and the limit on a record's size follow the rules of any capture.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray, RecordBatch};
use arrow_schema::DataType;
use zeroparser::internal::confluent_header_len;
use zeroparser::{CaptureError, CaptureOptions, CaptureSummary, Frames, Framing, Reject, Splitter};

use super::layout::{find, mismatch};
use crate::error::{Error, ErrorKind, Result};

const TOMBSTONE: [u8; 4] = [0xff; 4];
const PIECE_BYTES: usize = 1 << 20;

/// The payloads in the column `name`. Views take no memory for what a dictionary repeats.
pub(super) fn of_batch(batch: &RecordBatch, name: &str) -> Result<BinaryViewArray> {
    let column = batch.column(find(batch.schema_ref(), name)?);
    check_type(column.data_type(), name)?;
    Ok(arrow_cast::cast(column, &DataType::BinaryView)?.as_binary_view().clone())
}

pub(super) fn check_type(data_type: &DataType, name: &str) -> Result<()> {
    match data_type {
        DataType::Dictionary(_, values) => check_type(values, name),
        DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(_)
        | DataType::Null => Ok(()),
        _ if data_type.is_nested() => Err(mismatch(format!("column {name:?} is nested, and payloads are binary"))),
        _ => Err(mismatch(format!("column {name:?} is {data_type}, and payloads are binary"))),
    }
}

/// Whether most payloads in the column `name` begin with a Confluent header. No message can begin as one does.
pub fn has_confluent_headers(batch: &RecordBatch, name: &str) -> bool {
    of_batch(batch, name).is_ok_and(|payloads| are_confluent(&payloads))
}

fn are_confluent(payloads: &BinaryViewArray) -> bool {
    let sample = || payloads.iter().flatten().filter(|payload| !payload.is_empty()).take(100);
    2 * sample().filter(|payload| confluent_header_len(payload).is_ok()).count() > sample().count()
}

/// The payloads of one input.
pub(super) struct Payloads {
    options: CaptureOptions,
    /// Made for the first batch that has a payload to judge by.
    splitter: Option<Splitter>,
    /// The rows so far.
    pub rows: u64,
}

impl Payloads {
    pub fn new(options: CaptureOptions) -> Self {
        Self {
            options: options.with_framing(Framing::U32Be).with_live(true).with_resync(false),
            splitter: None,
            rows: 0,
        }
    }

    pub fn summary(&self) -> CaptureSummary {
        self.splitter.as_ref().map(Splitter::summary).unwrap_or_default()
    }

    /// Hands every record of `payloads` to `take`, in order.
    pub fn split<E: From<Error>>(
        &mut self,
        payloads: &BinaryViewArray,
        mut take: impl FnMut(Result<Frames, Reject>) -> Result<(), E>,
    ) -> Result<(), E> {
        let invalid = |error: zeroparser::Error| Error::new(ErrorKind::Invalid, error.to_string()).caused_by(error);
        let before = self.rows;
        self.rows += payloads.len() as u64;
        let (splitter, nulls_before) = match &mut self.splitter {
            Some(splitter) => (splitter, 0),
            None if payloads.null_count() == payloads.len() => return Ok(()),
            none => {
                let options = self.options.clone();
                let options = if are_confluent(payloads) { options.with_confluent(true) } else { options };
                (none.insert(options.splitter().map_err(invalid)?), before as usize)
            }
        };
        let mut push = |piece: &[u8]| {
            splitter.push(piece).try_for_each(|item| match item {
                Ok(frames) => take(Ok(frames)),
                Err(CaptureError::Record(reject)) => take(Err(reject)),
                Err(CaptureError::Input(error)) => Err(invalid(error).into()),
            })
        };
        let mut piece = Vec::new();
        for payload in std::iter::repeat_n(None, nulls_before).chain(payloads) {
            piece.extend(payload.map_or(TOMBSTONE, |payload| (payload.len() as u32).to_be_bytes()));
            piece.extend_from_slice(payload.unwrap_or_default());
            if piece.len() >= PIECE_BYTES {
                push(&piece)?;
                piece.clear();
            }
        }
        push(&piece)
    }
}
