//! Errors, in the form that `js/module.ts` turns into a `ZeroparserError`.

use std::fmt::Display;

use serde_json::Value;
use wasm_bindgen::JsValue;
use zeroparser::{Error, Reject, SchemaError};
use zeroparser_arrow::arrow_schema::ArrowError;

use crate::wording::reworded;

/// Why a call can't go on.
pub struct Failure(String);

impl Failure {
    fn new(kind: &str, message: &dyn Display, more: &str) -> Self {
        Self(format!(r#"{{"kind":"{kind}","message":{}{more}}}"#, quoted(&reworded(&message.to_string()))))
    }

    pub fn usage(message: String) -> Self {
        Self::new("usage", &message, "")
    }
}

impl From<SchemaError> for Failure {
    fn from(error: SchemaError) -> Self {
        Self::new("schema", &error, "")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new("input", &error, "")
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::new("input", &error, "")
    }
}

impl From<Reject> for Failure {
    fn from(reject: Reject) -> Self {
        Self::new("record", &reject, &format!(r#","badRecord":{}"#, bad_record(&reject)))
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        Self::from_str(&failure.0)
    }
}

/// Text as a JSON string.
pub fn quoted(text: &str) -> Value {
    text.into()
}

/// The members of a `Fault`, without braces.
pub fn fault(at: usize, error: &Error) -> String {
    format!(r#""at":{at},"field":{},"error":{}"#, quoted(error.field_path()), quoted(&reworded(error.cause())))
}

/// A `BadRecord`: a line of the reject file, less its file and payload.
pub fn bad_record(reject: &Reject) -> String {
    let row = reject.row().map(|row| format!(r#""row":{row},"#)).unwrap_or_default();
    let fault = fault(reject.at(), reject.error());
    format!(r#"{{"record":{},"offset":{},{row}{fault}}}"#, reject.record(), reject.offset())
}
