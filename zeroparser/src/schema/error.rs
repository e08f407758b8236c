//! Why a schema can't be loaded, or can't be used as asked.

use std::fmt;

use crate::error::Source;

/// A schema that can't be loaded, a name that it lacks, or options that don't suit it.
#[derive(Clone, Debug)]
pub struct SchemaError {
    kind: SchemaErrorKind,
    message: String,
    source: Option<Source>,
}

/// The class of a [`SchemaError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaErrorKind {
    /// The text or the descriptors are not a valid schema.
    Invalid,
    /// A file, import, message or field that was named doesn't exist.
    NotFound,
    /// More than one message can be meant.
    Ambiguous,
    /// Options, or a table's columns, don't suit the message.
    Mismatch,
    /// The schema is past a limit.
    Limit,
    /// A file can't be read, or `protoc` can't be run.
    Io,
}

impl SchemaError {
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: SchemaErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), source: None }
    }

    /// Sets what led to the error. The message still has to say it, since most callers show only that.
    #[cold]
    pub(crate) fn caused_by(self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: Some(Source::new(source)), ..self }
    }

    /// A `NotFound` error that ends with those of `known` that are closest to `name`.
    #[cold]
    #[doc(hidden)]
    pub fn not_found<'a>(message: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const SHOWN: usize = 5;
        const NEAR: f64 = 0.5;
        let last = |name: &str| name.rsplit('.').next().unwrap_or(name).to_lowercase();
        let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&last(name), &last(other));
        let mut known: Vec<_> = known.into_iter().map(|other| (likeness(other), other)).collect();
        known.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = known.partition_point(|entry| entry.0 >= NEAR);
        let list = |count| known.iter().take(count).map(|entry| entry.1).collect::<Vec<_>>().join(", ");
        let hint = match (near, known.len()) {
            (_, 0) => String::new(),
            (0, ..=SHOWN) => format!("; it has {}", list(SHOWN)),
            (0, count) => format!("; it has {} and {} more", list(SHOWN), count - SHOWN),
            _ => format!("; did you mean {}?", list(near.min(SHOWN))),
        };
        Self::new(SchemaErrorKind::NotFound, format!("{message}{hint}"))
    }

    /// The class of the error.
    pub fn kind(&self) -> SchemaErrorKind {
        self.kind
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SchemaError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_ref().map(Source::as_error)
    }
}
