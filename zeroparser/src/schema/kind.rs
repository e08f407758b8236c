//! The types that a field can have.

use std::fmt;

use crate::wire::WireType;

/// The type of a field, or of each element of a repeated field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are those of the protobuf language")]
pub enum Kind {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    String,
    Bytes,
    Enum,
    /// A length-prefixed message, or a map's entry.
    Message,
    /// A proto2 group, or a message field with `DELIMITED` encoding.
    Group,
}

impl Kind {
    /// The wire type of one value, unpacked.
    #[doc(hidden)]
    #[inline]
    pub fn wire_type(self) -> WireType {
        match self {
            Self::Double | Self::Fixed64 | Self::Sfixed64 => WireType::Fixed64,
            Self::Float | Self::Fixed32 | Self::Sfixed32 => WireType::Fixed32,
            Self::String | Self::Bytes | Self::Message => WireType::Length,
            Self::Group => WireType::StartGroup,
            _ => WireType::Varint,
        }
    }

    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::Double => "double",
            Self::Float => "float",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Uint32 => "uint32",
            Self::Uint64 => "uint64",
            Self::Sint32 => "sint32",
            Self::Sint64 => "sint64",
            Self::Fixed32 => "fixed32",
            Self::Fixed64 => "fixed64",
            Self::Sfixed32 => "sfixed32",
            Self::Sfixed64 => "sfixed64",
            Self::Bool => "bool",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Enum => "enum",
            Self::Message => "message",
            Self::Group => "group",
        }
    }

    /// Whether values are messages: `Message` or `Group`.
    #[inline]
    pub fn is_message(self) -> bool {
        matches!(self, Self::Message | Self::Group)
    }

    /// Whether a repeated field of this kind may be packed: numbers, bools and enums.
    pub(crate) fn is_packable(self) -> bool {
        !matches!(self.wire_type(), WireType::Length | WireType::StartGroup)
    }
}

/// The keyword of the protobuf language, such as `sint64`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.keyword())
    }
}
