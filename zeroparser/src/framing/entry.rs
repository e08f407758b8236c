//! The JSON object that describes a bad record, whoever found it and wherever it is written.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Serialize, Serializer};

use super::Reject;
use crate::Error;

/// A bad record, row or line. The members that its input doesn't have are left out of its JSON.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct RejectEntry<'a> {
    /// The input's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a str>,
    /// The number in its input, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    /// The line that a record of text starts on, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The row within the record, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<u64>,
    /// Where it starts in the decompressed input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The faulty byte within the payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<usize>,
    /// The field or column at fault.
    pub field: &'a str,
    /// The cause.
    pub error: &'a str,
    /// Its bytes, which are written in base64.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "base64")]
    pub payload: Option<&'a [u8]>,
}

fn base64<S: Serializer>(payload: &Option<&[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(payload.unwrap_or_default()))
}

impl RejectEntry<'_> {
    /// One line of JSON, without its newline.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers always serialize")
    }
}

impl<'a> From<&'a Error> for RejectEntry<'a> {
    /// The field and the cause alone.
    fn from(error: &'a Error) -> Self {
        Self { field: error.field_path(), error: error.cause(), ..Self::default() }
    }
}

impl<'a> From<&'a Reject> for RejectEntry<'a> {
    fn from(reject: &'a Reject) -> Self {
        Self {
            file: Some(reject.file_name()),
            record: Some(reject.record()),
            row: reject.row(),
            offset: Some(reject.offset()),
            at: Some(reject.at()),
            payload: Some(reject.payload()),
            ..reject.error().into()
        }
    }
}
