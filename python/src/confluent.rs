//! Schema Registry headers on the payloads of a column.

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, LargeBinaryArray};
use arrow_schema::{ArrowError, DataType};
use pyo3::PyResult;
use zeroparser::internal::{Admission, Headers, confluent_header_len};
use zeroparser::{Error, Reject};

use crate::errors::{Fault, arrow_error};

/// Payloads with headers, and the messages inside them.
pub(crate) struct Stripped {
    payloads: LargeBinaryArray,
    /// Null where the header is bad, or has an unwanted schema id or message.
    pub(crate) messages: LargeBinaryArray,
}

/// How many payloads ahead may show which message indexes are the wanted ones.
const LOOKAHEAD: usize = 10_000;

impl Stripped {
    /// Adds the payloads with a bad header to `faults`, numbered from `first`.
    pub(crate) fn new(
        payloads: &dyn Array,
        first: u64,
        faults: &mut Vec<Fault>,
        headers: &mut Headers,
    ) -> PyResult<Self> {
        let payloads =
            arrow_cast::cast(payloads, &DataType::LargeBinary).map_err(arrow_error)?.as_binary::<i64>().clone();
        let mut messages = LargeBinaryBuilder::new();
        for (row, payload) in payloads.iter().enumerate() {
            let Some(payload) = payload else {
                messages.append_null();
                continue;
            };
            let later = || payloads.iter().skip(row + 1).take(LOOKAHEAD).flatten().map(<[u8]>::to_vec);
            let fault =
                |error| Fault::Payload { record: first + row as u64, row: None, payload: payload.to_vec(), error };
            match headers.admit(payload, later) {
                Admission::Kept(length) => messages.append_value(&payload[length..]),
                Admission::LeftOut => messages.append_null(),
                Admission::Bad(error) => {
                    faults.push(fault(error));
                    messages.append_null();
                }
                Admission::Fatal(error) => return Err(fault(error).into()),
            }
        }
        Ok(Self { payloads, messages: messages.finish() })
    }

    /// The payload whose message was rejected.
    pub(crate) fn payload(&self, reject: &Reject) -> &[u8] {
        self.payloads.value(reject.record() as usize)
    }
}

/// What is said of a payload that still has its header.
pub(crate) const FORGOTTEN: &str = "it begins like a Schema Registry header, which `with_confluent` strips";

/// Names the likely cause of `error`. No message begins as a header does, since that would be field 0.
pub(crate) fn note_header(payload: &[u8], error: Error) -> Error {
    match confluent_header_len(payload) {
        Ok(_) => Error::new(error.kind(), format!("{}; {FORGOTTEN}", error.cause())),
        Err(_) => error,
    }
}

/// Each message with `header` before it.
pub(crate) fn with_header(header: &[u8], messages: &BinaryArray) -> Result<BinaryArray, ArrowError> {
    let mut payloads = LargeBinaryBuilder::new();
    for message in messages {
        payloads.append_option(message.map(|message| [header, message].concat()));
    }
    // The cast reports offsets past 2 GiB, where a narrow builder would panic.
    Ok(arrow_cast::cast(&payloads.finish(), &DataType::Binary)?.as_binary().clone())
}
