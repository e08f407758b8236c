//! Why a table can't be read or written.

use std::{fmt, io};

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;
use zeroparser::SchemaError;

type Source = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table can't be read or written. Its text is complete, and includes that of its source.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Source>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The options, the schema and the files don't suit each other.
    Mismatch,
    /// A file is damaged, or a batch is not valid.
    Invalid,
    /// A file is valid, but uses something that can't be honoured exactly.
    Unsupported,
    /// The input is past a limit.
    Limit,
    /// Reading or writing failed. The source is the [`io::Error`].
    Io,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None }
    }

    #[cold]
    fn of(kind: ErrorKind, source: impl Into<Source>) -> Self {
        let source = source.into();
        Self::new(kind, source.to_string()).caused_by(source)
    }

    /// Sets what led to the error. The message still has to say it.
    pub(crate) fn caused_by(self, source: impl Into<Source>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Puts a place, such as a file or a column, before the message.
    #[cold]
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Finds the failed I/O, or the error of our own, that Arrow or Parquet has wrapped.
    fn external(source: Source) -> Self {
        let source = match source.downcast::<io::Error>() {
            Ok(error) => return (*error).into(),
            Err(other) => other,
        };
        match source.downcast::<ParquetError>() {
            Ok(error) => (*error).into(),
            Err(other) => other.downcast().map_or_else(|other| Self::of(ErrorKind::Invalid, other), |ours| *ours),
        }
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::of(ErrorKind::Io, error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            ArrowError::ExternalError(source) => Self::external(source),
            ArrowError::NotYetImplemented(_) => Self::of(ErrorKind::Unsupported, error),
            _ => Self::of(ErrorKind::Invalid, error),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(source) => Self::external(source),
            ParquetError::NYI(_) => Self::of(ErrorKind::Unsupported, error),
            _ => Self::of(ErrorKind::Invalid, error),
        }
    }
}

impl From<SchemaError> for Error {
    fn from(error: SchemaError) -> Self {
        Self::of(ErrorKind::Mismatch, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
