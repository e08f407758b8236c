//! Schema Registry headers on the payloads of a column.

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, LargeBinaryArray};
use arrow_schema::{ArrowError, DataType};
use zeroparser::internal::{confluent_header, confluent_header_len};
use zeroparser::{Error, Reject, SchemaId};

use crate::errors::Fault;

/// Payloads with headers, and the messages inside them.
pub(crate) struct Stripped {
    payloads: LargeBinaryArray,
    /// Null where the header is bad, or has an unwanted schema id.
    pub(crate) messages: LargeBinaryArray,
}

/// Which payloads of a column are wanted, and what their headers have said so far.
#[derive(Default)]
pub(crate) struct Headers {
    /// How a header with the wanted schema id begins.
    wanted: Vec<u8>,
    first_indexes: Option<Vec<u8>>,
    pub(crate) filtered: u64,
    /// Whether they name different messages.
    pub(crate) are_mixed: bool,
}

impl Headers {
    pub(crate) fn new(schema_id: Option<SchemaId>) -> Self {
        let mut wanted = schema_id.map_or_else(Vec::new, |id| confluent_header(id, &[0]));
        wanted.pop();
        Self { wanted, ..Self::default() }
    }

    fn admit(&mut self, header: &[u8]) -> bool {
        // AWS Glue's UUID is wanted as a GUID is, but comes a byte later.
        let as_guid = (header[0] == 3).then(|| [&[1][..], &header[2..]].concat());
        let header = as_guid.as_deref().unwrap_or(header);
        if !header.starts_with(&self.wanted) {
            self.filtered += 1;
            return false;
        }
        // The magic byte 0 is followed by a schema id, and 1 by a GUID.
        let indexes = &header[if header[0] == 0 { 5 } else { 17 }..];
        self.are_mixed |= self.first_indexes.get_or_insert_with(|| indexes.to_vec()) != indexes;
        true
    }
}

impl Stripped {
    /// Adds the payloads with a bad header to `faults`, numbered from `first`.
    pub(crate) fn new(
        payloads: &dyn Array,
        first: u64,
        faults: &mut Vec<Fault>,
        headers: &mut Headers,
    ) -> Result<Self, ArrowError> {
        let payloads = arrow_cast::cast(payloads, &DataType::LargeBinary)?.as_binary::<i64>().clone();
        let mut messages = LargeBinaryBuilder::new();
        for (record, payload) in (first..).zip(&payloads) {
            messages.append_option(payload.and_then(|payload| match confluent_header_len(payload) {
                Ok(length) => headers.admit(&payload[..length]).then(|| &payload[length..]),
                Err(error) => {
                    faults.push(Fault::Payload { record, row: None, payload: payload.to_vec(), error });
                    None
                }
            }));
        }
        Ok(Self { payloads, messages: messages.finish() })
    }

    /// The payload whose message was rejected.
    pub(crate) fn payload(&self, reject: &Reject) -> &[u8] {
        self.payloads.value(reject.record() as usize)
    }
}

/// The warning for headers that [`are_mixed`](Headers::are_mixed).
pub(crate) const MIXED: &str =
    "the Confluent headers name different messages, and all were decoded as one; see `with_schema_id`";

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
