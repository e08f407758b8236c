//! What unknown fields say about a run that read its records through a [`Validator`].

use zeroparser::{MessageType, Validator};

use crate::advice::Advisor;
use crate::report::Report;
use crate::terminal::counted;

/// Warns if most of the `bytes` that `validator` saw were unknown to `message`, and gives the summary's count.
pub fn summarize(
    validator: &Validator,
    bytes: u64,
    message: &MessageType,
    advisor: &Advisor,
    report: &Report,
) -> String {
    if validator.unknown_bytes() * 2 > bytes {
        report.warn(&advisor.wrong_message(message));
    }
    counted(validator.unknown_field_count(), "unknown field")
}
