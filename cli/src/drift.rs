//! What unknown fields say about a run that read its records through a [`Validator`].

use zeroparser::Validator;

use crate::advice::Advisor;
use crate::report::Report;
use crate::terminal::counted;

/// Warns if the records, of which `validator` saw `bytes`, seem to be of another message. Gives the summary's count.
pub fn summarize(validator: &Validator, bytes: u64, advisor: &Advisor, report: &Report) -> String {
    let unknown = validator.unknown_bytes();
    if let Some(warning) = advisor.wrong_message(unknown, bytes.saturating_sub(unknown)) {
        report.warn(&warning);
    }
    counted(validator.unknown_field_count(), "unknown field")
}
