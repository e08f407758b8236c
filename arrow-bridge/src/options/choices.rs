//! The choices in mapping protobuf to Arrow. Each parses from, and prints as, the command line's word.

use std::fmt;
use std::str::FromStr;

use zeroparser::SchemaError;

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// The word for each choice.
            pub const NAMES: &[&str] = &[$($word),+];
        }

        impl FromStr for $name {
            type Err = SchemaError;

            fn from_str(word: &str) -> Result<Self, SchemaError> {
                $(if word.eq_ignore_ascii_case($word) {
                    return Ok(Self::$variant);
                })+
                let message = format!("{word:?} is not one of {}", Self::NAMES.join(", "));
                Err(SchemaError::new(zeroparser::SchemaErrorKind::NotFound, message))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $word,)+
                })
            }
        }
    )+};
}

choices! {
    /// The column type of an enum.
    #[derive(Default)]
    Enums {
        /// Utf8: the first declared name, or the digits of an unlisted value.
        #[default]
        Name = "name",
        /// Int32.
        Number = "number",
        /// The names as a dictionary: those declared, then the batch's unlisted values.
        Dictionary = "dictionary",
    }

    /// The layout of string and binary columns.
    #[derive(Default)]
    Strings {
        /// Utf8 and Binary.
        #[default]
        Standard = "standard",
        /// LargeUtf8 and LargeBinary.
        Large = "large",
        /// Utf8View and BinaryView, which point into the input and keep it alive.
        View = "view",
    }

    /// The column type of unsigned integers.
    #[derive(Default)]
    Unsigned {
        /// UInt32 and UInt64.
        #[default]
        Keep = "keep",
        /// Int64 and Decimal128(20, 0), for Spark and Delta.
        Widen = "widen",
    }

    /// What an absent scalar with presence becomes.
    #[derive(Default)]
    Defaults {
        /// Null.
        #[default]
        Null = "null",
        /// Its declared default, in a column that is not nullable.
        Fill = "fill",
    }

    /// Whether well-known types get Arrow types of their own.
    #[derive(Default)]
    WellKnown {
        /// Timestamps, durations, wrapped scalars, and JSON text.
        #[default]
        Convert = "convert",
        /// Plain messages.
        Raw = "raw",
    }

    /// What holds a message inside a message of its own type.
    #[derive(Default)]
    RecursiveAs {
        /// Its encoded bytes.
        #[default]
        Binary = "binary",
        /// Its ProtoJSON.
        Json = "json",
    }

    /// What to do with fields that the schema lacks.
    #[derive(Default)]
    Unknown {
        /// Count them.
        #[default]
        Count = "count",
        /// Count them, and hold them in a Binary column `_unknown` of every struct.
        Keep = "keep",
        /// Treat the record as bad.
        Error = "error",
    }

    /// What to do with a string that the schema doesn't check, as in proto2, if it isn't UTF-8.
    #[derive(Default)]
    InvalidUtf8 {
        /// Treat the record as bad.
        #[default]
        Error = "error",
        /// Put U+FFFD for the faulty bytes.
        Replace = "replace",
        /// Make every such field a Binary column.
        Binary = "binary",
    }

    /// The unit of timestamps and durations.
    #[derive(Default)]
    TimeUnit {
        /// Seconds.
        Second = "s",
        /// Milliseconds.
        Millisecond = "ms",
        /// Microseconds, the finest unit that covers protobuf's whole range.
        #[default]
        Microsecond = "us",
        /// Nanoseconds. A value that doesn't fit makes a bad record.
        Nanosecond = "ns",
    }

    /// A ready-made table of a well-known format, which needs no schema.
    Preset {
        /// OpenTelemetry's traces, with a row for each span.
        OtlpTraces = "otlp-traces",
        /// OpenTelemetry's logs, with a row for each log record.
        OtlpLogs = "otlp-logs",
        /// OpenTelemetry's metrics, with a row for each data point of any kind.
        OtlpMetrics = "otlp-metrics",
    }

    /// A column that tells where a row came from.
    MetaColumn {
        /// The input's name.
        File = "_file",
        /// The record's number in its input, from 0.
        Record = "_record",
        /// Where the record's frame starts in the decompressed input.
        Offset = "_offset",
        /// The id or GUID in the Confluent header.
        SchemaId = "_schema_id",
        /// The MCAP topic.
        Topic = "_topic",
        /// The MCAP log time.
        LogTime = "_log_time",
        /// The full name of the message that the Confluent header names.
        Message = "_message",
    }
}

pub(crate) fn nanos_in(unit: arrow_schema::TimeUnit) -> i64 {
    match unit {
        arrow_schema::TimeUnit::Second => 1_000_000_000,
        arrow_schema::TimeUnit::Millisecond => 1_000_000,
        arrow_schema::TimeUnit::Microsecond => 1_000,
        arrow_schema::TimeUnit::Nanosecond => 1,
    }
}

impl From<TimeUnit> for arrow_schema::TimeUnit {
    fn from(unit: TimeUnit) -> Self {
        match unit {
            TimeUnit::Second => Self::Second,
            TimeUnit::Millisecond => Self::Millisecond,
            TimeUnit::Microsecond => Self::Microsecond,
            TimeUnit::Nanosecond => Self::Nanosecond,
        }
    }
}
