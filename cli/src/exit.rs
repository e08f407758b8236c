//! How a command ends: its status and its last words.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;
use zeroparser::{CaptureError, ErrorKind, Reject, SchemaError};

use crate::{report, terminal};

/// Stopped by bad data or failed I/O.
pub const FAILED: u8 = 1;
/// A wrong call or schema.
pub const WRONG_CALL: u8 = 2;
/// Stopped by a signal, as a shell reports Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug)]
struct WrongCall(String);

impl fmt::Display for WrongCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// An error that ends the command with [`WRONG_CALL`], as any [`SchemaError`] does.
pub fn wrong_call(message: impl Into<String>) -> anyhow::Error {
    WrongCall(message.into()).into()
}

/// The two lines of an error that says what to try.
#[derive(Debug)]
struct Hinted(String);

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Hinted {}

/// An error with a second line. Any other is shown on one, so that a file's name can't forge a line.
pub fn with_hint(error: impl fmt::Display, hint: &str) -> anyhow::Error {
    Hinted(format!("{}\nhint: {}", terminal::safe(&error.to_string()), terminal::safe(hint))).into()
}

static HAS_SECOND_OUTPUT: AtomicBool = AtomicBool::new(false);

/// Makes it a failure when a pipe's reader leaves early, since the run's other output is then not complete.
pub fn note_second_output() {
    HAS_SECOND_OUTPUT.store(true, Ordering::Relaxed);
}

/// Says what went wrong and gives its status. It is no fault if the reader of the only output left early.
pub fn explain(error: &anyhow::Error) -> ExitCode {
    report::clear_progress();
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    let is_closed = error.chain().any(|cause| cause.downcast_ref().is_some_and(is_closed_pipe));
    if is_closed && !HAS_SECOND_OUTPUT.load(Ordering::Relaxed) {
        return ExitCode::SUCCESS;
    }
    terminal::say(&format!("error: {}", describe(error)));
    let is_wrong_topic = |error: &zeroparser::Error| error.kind() == ErrorKind::Topic;
    let is_wrong_option = |error: &zeroparser_tables::Error| error.kind() == zeroparser_tables::ErrorKind::Mismatch;
    let is_wrong_call = error.chain().any(|cause| {
        cause.is::<WrongCall>()
            || cause.is::<SchemaError>()
            || cause.downcast_ref().is_some_and(is_wrong_topic)
            || cause.downcast_ref().is_some_and(is_wrong_option)
    });
    ExitCode::from(if is_wrong_call { WRONG_CALL } else { FAILED })
}

/// The error and its sources. The libraries' errors say their source's words themselves.
fn describe(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain().filter(|cause| !only_wraps(*cause)) {
        let has_lines = cause.is::<Hinted>() || cause.is::<SchemaError>();
        causes.push(if has_lines { cause.to_string() } else { terminal::safe(&cause.to_string()).into_owned() });
        let is_ours = cause.is::<zeroparser::Error>() || cause.is::<SchemaError>() || cause.is::<Reject>();
        if is_ours || cause.is::<CaptureError>() || cause.is::<zeroparser_tables::Error>() {
            break;
        }
    }
    causes.join(": ")
}

/// Whether the error only repeats its source's words.
fn only_wraps(error: &(dyn std::error::Error + 'static)) -> bool {
    (error.is::<ArrowError>() || error.is::<ParquetError>()) && error.source().is_some()
}
