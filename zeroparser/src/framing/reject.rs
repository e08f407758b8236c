//! Bad records, and what stops a capture from being read.

use std::fmt;

use super::{Frame, RejectEntry};
use crate::Error;

/// One bad record, or one bad row of a record, with its place and its bytes.
#[derive(Clone, Debug)]
pub struct Reject(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    source: String,
    record: u64,
    offset: u64,
    row: Option<u64>,
    payload: Vec<u8>,
    at: usize,
    error: Error,
    is_incomplete: bool,
}

impl Reject {
    /// The offset of `error` is within `payload`.
    #[cold]
    pub(super) fn new(source: &str, record: u64, offset: u64, payload: Vec<u8>, error: Error) -> Self {
        let at = error.offset().unwrap_or(0).min(payload.len());
        Self(Box::new(Details {
            source: source.to_owned(),
            record,
            offset,
            row: None,
            payload,
            at,
            error,
            is_incomplete: false,
        }))
    }

    pub(super) fn incomplete(mut self) -> Self {
        self.0.is_incomplete = true;
        self
    }

    /// Rejects a whole input that is no capture. `payload` has its bytes, if they are kept.
    #[doc(hidden)]
    pub fn of_input(name: &str, payload: Vec<u8>, error: Error) -> Self {
        Self::new(name, 0, 0, payload, error)
    }

    /// Rejects a whole record. The offset of `error` is within the frame's message.
    #[cold]
    pub fn of_frame(frame: Frame<'_>, error: Error) -> Self {
        let payload = frame.payload();
        let mut reject = Self::new(frame.file_name(), frame.record(), frame.offset(), payload.to_vec(), error);
        reject.0.at = (reject.0.at + payload.len() - frame.message().len()).min(payload.len());
        reject
    }

    /// Rejects one row of a record. The offset of `error` is within `payload`, the row's message.
    #[cold]
    #[doc(hidden)]
    pub fn of_row(frame: Frame<'_>, row: u64, payload: Vec<u8>, error: Error) -> Self {
        let mut reject = Self::new(frame.file_name(), frame.record(), frame.offset(), payload, error);
        reject.0.row = Some(row);
        reject
    }

    /// The name of the input, which is empty if it has none.
    pub fn file_name(&self) -> &str {
        &self.0.source
    }

    /// The record's number in its input, from 0.
    pub fn record(&self) -> u64 {
        self.0.record
    }

    /// Where the record's frame starts in the decompressed input.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }

    /// The row's number within its record, from 0, if only one row is bad.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The frame's body with any Confluent header, or a bad row's message alone. It is empty for a
    /// record that was too large to read.
    pub fn payload(&self) -> &[u8] {
        &self.0.payload
    }

    /// The offset of the faulty byte within the payload.
    pub fn at(&self) -> usize {
        self.0.at
    }

    /// The field at fault and the cause.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// Whether the only fault is that the input ends inside the record. In a file that is still being
    /// written, it may be whole later.
    pub fn is_incomplete(&self) -> bool {
        self.0.is_incomplete
    }

    /// The same reject, with the options in its cause named as by [`reword_options`](crate::reword_options).
    pub fn reworded(mut self, word: impl Fn(&str, Option<&str>) -> String) -> Self {
        self.0.error = self.0.error.reworded(word);
        self
    }

    /// One line of a reject file, without its newline.
    pub fn to_json(&self) -> String {
        RejectEntry::from(self).to_json()
    }
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.file_name().is_empty() {
            write!(f, "{}: ", self.file_name())?;
        }
        write!(f, "record {} at offset {}", self.record(), self.offset())?;
        if let Some(row) = self.row() {
            write!(f, ", row {row}")?;
        }
        if self.error().offset().is_some() {
            write!(f, ", byte {}", self.at())?;
        }
        if !self.error().field_path().is_empty() {
            write!(f, ", field {}", self.error().field_path())?;
        }
        write!(f, ": {}", self.error().cause())
    }
}

impl std::error::Error for Reject {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.error())
    }
}

/// What a capture gives in place of records.
#[derive(Clone, Debug)]
pub enum CaptureError {
    /// One record is bad: cut off, too large, or with a wrong checksum or header. Reading goes on.
    Record(Reject),
    /// The rest of the input can't be read. The error doesn't name the input.
    Input(Error),
}

impl fmt::Display for CaptureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(reject) => reject.fmt(f),
            Self::Input(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for CaptureError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Record(reject) => Some(reject),
            Self::Input(error) => Some(error),
        }
    }
}
