//! The library's advice about a wrong message, for a column of payloads.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use zeroparser::{CaptureOptions, Framing, MessageType};

/// The most messages, and about the most bytes, that are judged.
const MESSAGES: usize = 100;
const BYTES: usize = 64 << 10;

/// The first chunk of a column that has any messages.
#[derive(Default)]
pub(crate) struct Sample(Option<ArrayRef>);

impl Sample {
    pub(crate) fn offer(&mut self, messages: ArrayRef) {
        if self.0.is_none() && messages.logical_null_count() < messages.len() {
            self.0 = Some(messages);
        }
    }

    /// The warning for a column of which most was unknown to `message`. Others are not worth the time to judge.
    pub(crate) fn wrong_message(&self, message: &MessageType, unknown_bytes: u64, known_bytes: u64) -> Option<String> {
        let messages = self.0.as_ref().filter(|_| unknown_bytes > known_bytes)?;
        let messages =
            arrow_cast::cast(&messages.slice(0, messages.len().min(MESSAGES)), &DataType::LargeBinary).ok()?;
        let mut capture = Vec::new();
        for message in messages.as_binary::<i64>().iter().flatten() {
            if capture.len() > BYTES {
                break;
            }
            capture.extend_from_slice(&u32::try_from(message.len()).ok()?.to_be_bytes());
            capture.extend_from_slice(message);
        }
        let options = CaptureOptions::new().with_message(message).with_framing(Framing::U32Be);
        let mut reader = options.open(capture.as_slice()).ok()?;
        // A reader keeps only as much of the head as it has read.
        reader.next();
        reader.advice().wrong_message(unknown_bytes, known_bytes)
    }
}
