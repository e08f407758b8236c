//! The frame that ends a gRPC-Web body or a Connect stream, and says how the call went.

use super::framing_error;
use crate::Error;

/// The most characters of a server's message that are shown.
const SHOWN: usize = 200;

/// A warning, if the call failed. It is an error if `text` is no trailer, as when a record's flag is damaged.
pub(super) fn read(flag: u8, text: &[u8]) -> Result<Option<String>, Error> {
    let failure = if flag >= 0x80 { of_grpc_web(text) } else { of_connect(text) };
    let failure =
        failure.ok_or_else(|| framing_error(format!("the frame has the flag {flag:02x}, but holds no trailers")))?;
    Ok(failure.map(|(status, message)| {
        let short = |text: &str| text.chars().take(SHOWN).collect::<String>();
        let (status, message) = (short(&status), short(&message));
        format!("the call failed with the status {}: {message:?}, so records may be missing", status.escape_debug())
    }))
}

/// Lines of `name: value`.
fn of_grpc_web(text: &[u8]) -> Option<Option<(String, String)>> {
    let (text, mut status, mut message) = (String::from_utf8_lossy(text), "0", "");
    for line in text.lines().filter(|line| !line.is_empty()) {
        let (name, value) =
            line.split_once(':').filter(|(name, _)| name.trim().bytes().all(|byte| byte.is_ascii_graphic()))?;
        match name.trim().to_ascii_lowercase().as_str() {
            "grpc-status" => status = value.trim(),
            "grpc-message" => message = value.trim(),
            _ => {}
        }
    }
    Some((status != "0").then(|| (status.to_owned(), message.replace("%20", " "))))
}

/// A JSON object, with an `error` if there was one.
fn of_connect(text: &[u8]) -> Option<Option<(String, String)>> {
    let object: serde_json::Map<String, serde_json::Value> = serde_json::from_slice(text).ok()?;
    let member = |error: &serde_json::Value, name| error[name].as_str().unwrap_or_default().to_owned();
    let error = object.get("error").filter(|error| !error.is_null());
    Some(error.map(|error| (member(error, "code"), member(error, "message"))))
}
