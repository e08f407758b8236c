//! Single-pass, zero-copy protobuf decoding with a schema known only at run time.

mod error;
mod framing;
mod inspect;
mod json;
mod parser;
mod schema;
mod validate;
mod wire;

pub use error::{Error, ErrorKind};
pub use framing::{
    CaptureError, CaptureOptions, CaptureReader, CaptureSummary, CaptureWriter, Compression, Frame, Frames, Framing,
    Reject, SchemaId, Splitter,
};
pub use inspect::{Inspector, Node, NodeValue, Nodes};
pub use json::{JsonParser, JsonPrinter};
pub use parser::{FieldRef, List, Map, Message, Parser, UnknownField, Value, WireValue};
pub use schema::{EnumType, Field, Kind, MessageType, Schema, SchemaError, SchemaErrorKind};
pub use validate::{UnknownTally, Validator};

/// What the project's other crates share with this one. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::parser::{check_message, name_flaw, write_message};
    pub use crate::schema::tables::WellKnownType;
    pub use crate::wire::Span;

    /// The rules of the wire format.
    pub mod wire {
        pub use crate::wire::*;
    }
}
