//! The names of framings and compressions.

use std::fmt;
use std::str::FromStr;

use super::framing_error;
use crate::Error;

/// How a capture marks where each record ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Framing {
    /// The one that fits the head of the input.
    #[default]
    Auto,
    /// The whole input is one record.
    Single,
    /// A varint length before each record, as `writeDelimitedTo` writes.
    Varint,
    /// A big-endian four-byte length. `ffffffff` is a Kafka tombstone.
    U32Be,
    /// A little-endian four-byte length. `ffffffff` is a Kafka tombstone.
    U32Le,
    /// A flag byte and a big-endian four-byte length, as in a gRPC or gRPC-Web body.
    Grpc,
    /// TensorFlow's records, with both checksums.
    TfRecord,
    /// The messages of one topic of a MCAP file.
    Mcap,
    /// One line of hexadecimal digits per record.
    Hex,
    /// One line of base64 per record, in either alphabet, padded or not.
    Base64,
}

impl Framing {
    pub(super) fn is_lines(self) -> bool {
        matches!(self, Self::Hex | Self::Base64)
    }
}

/// How a whole capture, or each of its records, is compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// gzip and zstd by their first bytes, and Snappy by a name that ends in `.snappy`.
    #[default]
    Auto,
    /// Nothing is decompressed.
    None,
    /// gzip, in one member or several.
    Gzip,
    /// Zstandard, in one frame or several.
    Zstd,
    /// Raw Snappy. A whole file in Snappy's stream format is read too.
    Snappy,
}

macro_rules! words {
    ($name:ident, $noun:literal, $($variant:ident $word:literal),+) => {
        impl $name {
            /// The words that `FromStr` reads and `Display` writes.
            pub const NAMES: &[&str] = &[$($word),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                match word.to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => {
                        let names = Self::NAMES.join(", ");
                        Err(framing_error(format!("{word:?} is not a {}: use one of {names}", $noun)))
                    }
                }
            }
        }
    };
}

words!(Framing, "framing", Auto "auto", Single "single", Varint "varint", U32Be "u32be", U32Le "u32le",
    Grpc "grpc", TfRecord "tfrecord", Mcap "mcap", Hex "hex", Base64 "base64");
words!(Compression, "compression", Auto "auto", None "none", Gzip "gzip", Zstd "zstd", Snappy "snappy");
