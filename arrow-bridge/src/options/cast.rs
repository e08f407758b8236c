//! The types that a field can be cast to.

use std::fmt;
use std::str::FromStr;

use zeroparser::{SchemaError, SchemaErrorKind};

use super::TimeUnit;

/// What a field's values stand for, for [`DecoderBuilder::with_cast`](crate::DecoderBuilder::with_cast).
///
/// It parses from, and prints as, the command line's word, such as `timestamp[ms]` or `hex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cast {
    /// An integer that counts this unit since 1970. Its column has the unit of all other timestamps.
    Timestamp(TimeUnit),
    /// Bytes, as lower-case hex digits.
    Hex,
    /// Sixteen bytes, as the text of a UUID.
    Uuid,
    /// A message, as ProtoJSON.
    Json,
    /// A repeated message of a key and a value, as a map.
    Map,
}

const ALL: [Cast; 8] = [
    Cast::Timestamp(TimeUnit::Second),
    Cast::Timestamp(TimeUnit::Millisecond),
    Cast::Timestamp(TimeUnit::Microsecond),
    Cast::Timestamp(TimeUnit::Nanosecond),
    Cast::Hex,
    Cast::Uuid,
    Cast::Json,
    Cast::Map,
];

impl Cast {
    /// Whether it is for integers or bytes, and not for messages.
    pub(crate) fn is_scalar(self) -> bool {
        !matches!(self, Self::Json | Self::Map)
    }
}

impl FromStr for Cast {
    type Err = SchemaError;

    fn from_str(word: &str) -> Result<Self, SchemaError> {
        let names = ALL.map(|cast| cast.to_string());
        names.iter().position(|name| name.eq_ignore_ascii_case(word)).map(|index| ALL[index]).ok_or_else(|| {
            SchemaError::new(SchemaErrorKind::NotFound, format!("{word:?} is not one of {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Cast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timestamp(unit) => f.pad(&format!("timestamp[{unit}]")),
            Self::Hex => f.pad("hex"),
            Self::Uuid => f.pad("uuid"),
            Self::Json => f.pad("json"),
            Self::Map => f.pad("map"),
        }
    }
}
